import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { plural } from "../../src/chat/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { closeOverlay } from "../app/overlay.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";
import { ChangeList } from "./change-list.tsx";
import { previewRestore, type RestoreOffer } from "./rewind.ts";

export default function RestoreDialog({ offer }: { offer: RestoreOffer }): ReactNode {
  const { chatId: id, to, keepFiles, onRestored } = offer;
  const [preview, setPreview] = useState(offer.preview);
  async function restore(): Promise<void> {
    const json = { to, preview: preview.id };
    const { backup } = await unwrap(api.chats[":id"].rewind.files.$post({ param: { id }, json }));
    if (backup) showToast({ text: "Your own edits were replaced too.", remedy: `Copies of them are in ${backup}` });
    await onRestored();
  }
  const { mutate, isPending, error } = useMutation({
    mutationFn: (withFiles: boolean) => (withFiles ? restore() : keepFiles()),
    onSuccess: closeOverlay,
    // The usual cause is that a file changed meanwhile, and the user must see how before trying again.
    onError: () => previewRestore(id, to).then(setPreview, () => {}),
  });
  const { editedSince, uncheckedTurns } = preview;
  return (
    <Dialog title="Restore the files too?" onClose={closeOverlay}>
      <div className="space-y-3">
        <p className="text-muted">
          To match that point of the chat, these files would change. No other file is touched.
        </p>
        {editedSince.length > 0 && (
          <Notice
            tone="warn"
            detail={`Changed since by someone else: ${editedSince.join(", ")}.`}
            remedy="A copy is kept before anything is replaced."
          />
        )}
        {uncheckedTurns > 0 && (
          <Notice
            tone="warn"
            detail={`No checkpoint in this folder covers ${plural(uncheckedTurns, "turn")}.`}
            remedy="Those changes stay."
          />
        )}
        <ChangeList changes={preview} />
        {error && <ErrorNotice error={error} />}
      </div>
      <div className="sticky -bottom-4 -mb-4 flex flex-wrap justify-end gap-2 bg-raised py-3">
        <Button disabled={isPending} onClick={() => mutate(false)}>
          Keep the files
        </Button>
        <Button look="primary" disabled={isPending} onClick={() => mutate(true)}>
          Restore the files
        </Button>
      </div>
    </Dialog>
  );
}
