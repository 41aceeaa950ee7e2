import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { RestorePreview } from "../../src/chat/changes.ts";
import { nameSome, plural } from "../../src/wording/amounts.ts";
import { untickedReasons } from "../../src/wording/file-changes.ts";
import { api, unwrap } from "../api/client.ts";
import type { RestoreOffer } from "../app/overlay.ts";
import { closeOverlay } from "../app/overlay.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { ChangeList } from "./change-list.tsx";
import { previewRestore } from "./rewind.ts";
import { announceRestore } from "./undo-restore.ts";

export default function RestoreDialog({ offer }: { offer: RestoreOffer }): ReactNode {
  const { chatId: id, to, keepFiles, onRestored } = offer;
  const [preview, setPreview] = useState(offer.preview);
  const [choices, setChoices] = useState<ReadonlyMap<string, boolean>>(new Map());
  const unticked = new Set(preview.unticked.map(({ path }) => path));
  const isTicked = (path: string): boolean => choices.get(path) ?? !unticked.has(path);
  const paths = preview.files.map(({ path }) => path);
  async function restore(): Promise<void> {
    const chosen = (wanted: boolean): string[] => paths.filter((path) => choices.get(path) === wanted);
    const json = { to, preview: preview.id, include: chosen(true), exclude: chosen(false) };
    announceRestore(id, await unwrap(api.chats[":id"].rewind.files.$post({ param: { id }, json })));
    await onRestored();
  }
  function show(fresh: RestorePreview): void {
    // The user selected the file as it was, so the choice must not carry over to later changes.
    if (fresh.id !== preview.id) setChoices(new Map([...choices].filter(([, ticked]) => !ticked)));
    setPreview(fresh);
  }
  const { mutate, isPending, error } = useMutation({
    mutationFn: (withFiles: boolean) => (withFiles ? restore() : keepFiles()),
    onSuccess: closeOverlay,
    // The usual cause is that a file changed meanwhile, and the user must see how before trying again.
    onError: () => previewRestore(id, to).then(show, () => {}),
  });
  const tick = (some: string[], ticked: boolean): void =>
    setChoices(new Map([...choices, ...some.map((path) => [path, ticked] as const)]));
  return (
    <Dialog title="Restore the files too?" onClose={closeOverlay}>
      <div className="space-y-3">
        <p className="text-muted">
          The ticked files would change as shown, and no other. A copy is kept of each, and you can undo this.
        </p>
        <Warnings preview={preview} />
        <ChangeList changes={preview} ticks={{ verb: "Restore", isTicked, onChange: tick }} />
        {error && <ErrorNotice error={error} />}
      </div>
      <div className="sticky -bottom-4 -mb-4 flex flex-wrap justify-end gap-2 bg-raised py-3">
        <Button disabled={isPending} onClick={() => mutate(false)}>
          Keep the files
        </Button>
        <Button
          look="primary"
          disabled={isPending || !(preview.omitted > 0 || paths.some(isTicked))}
          onClick={() => mutate(true)}
        >
          Restore the files
        </Button>
      </div>
    </Dialog>
  );
}

function Warnings({ preview: { editedSince, unticked, uncheckedTurns } }: { preview: RestorePreview }): ReactNode {
  const leftAlone = new Set(unticked.map(({ path }) => path));
  const merged = editedSince.filter((path) => !leftAlone.has(path));
  return (
    <>
      {Object.entries(untickedReasons).map(([reason, why]) => {
        const paths = unticked.filter((file) => file.reason === reason).map(({ path }) => path);
        return (
          paths.length > 0 && <Notice key={reason} tone="warn" detail={`Unticked: ${nameSome(paths)}.`} remedy={why} />
        );
      })}
      {merged.length > 0 && (
        <Notice
          tone="warn"
          detail={`Changed since by someone else: ${nameSome(merged)}.`}
          remedy="Their changes stay."
        />
      )}
      {uncheckedTurns > 0 && (
        <Notice
          tone="warn"
          detail={`No checkpoint in this folder covers ${plural(uncheckedTurns, "turn")}.`}
          remedy="Those changes stay."
        />
      )}
    </>
  );
}
