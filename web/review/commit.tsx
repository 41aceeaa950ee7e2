import { useMutation } from "@tanstack/react-query";
import { CircleCheck, FolderGit2 } from "lucide-react";
import type { ReactNode } from "react";
import type { GitStatus } from "../../src/chat/changes.ts";
import { limits } from "../../src/chat/limits.ts";
import { nameSome, plural } from "../../src/wording/amounts.ts";
import { joinRenames } from "../../src/wording/file-changes.ts";
import { api, unwrap } from "../api/client.ts";
import { Tick, type Ticks } from "../changes/ticks.tsx";
import type { Place } from "../files/place.ts";
import { Button } from "../ui/button.tsx";
import { Empty, ErrorNotice, Notice } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";
import { useUnsaved } from "../ui/unsaved.ts";
import type { Diff } from "./use-diff.ts";

export function statusOf({ changes }: Diff): GitStatus | undefined {
  return changes && "isRepository" in changes ? changes : undefined;
}

export function useCommitTicks({ projectId, chatId = "" }: Place): Ticks {
  const [leftOut, setLeftOut] = useUnsaved<string[]>(`commit:${projectId}:${chatId}:left-out`, []);
  const unticked = new Set(leftOut);
  function onChange(paths: string[], isTicked: boolean): void {
    for (const path of paths) unticked[isTicked ? "delete" : "add"](path);
    setLeftOut([...unticked]);
  }
  return { verb: "Commit", isTicked: (path) => !unticked.has(path), onChange };
}

export function StatusNotices({ status }: { status: GitStatus }): ReactNode {
  if (!status.isRepository) {
    return (
      <Empty icon={FolderGit2} title="This folder is not in a git repository">
        Each chat still shows what its turns changed.
      </Empty>
    );
  }
  if (status.refusal) return <Notice tone="warn" {...status.refusal} />;
  if (status.operation === "merge") {
    return (
      <Notice
        tone="warn"
        detail="git is in the middle of a merge."
        remedy="No conflict is open, so this commit ends it."
      />
    );
  }
  return (
    status.files.length === 0 && (
      <Empty icon={CircleCheck} title="Nothing to commit">
        The folder is as its last commit left it.
      </Empty>
    )
  );
}

export function CommitForm({
  place,
  status,
  refetch,
}: {
  place: Place;
  status: GitStatus;
  refetch: () => unknown;
}): ReactNode {
  const { projectId: id, chatId } = place;
  const [message, setMessage, forgetMessage] = useUnsaved(`commit:${id}:${chatId ?? ""}:message`, "");
  const ticks = useCommitTicks(place);
  const paths = status.files.map(({ path }) => path);
  const chosen = status.files.filter(({ path }) => ticks.isTicked(path));
  const files = chosen.map(({ path, version }) => ({ path, version }));
  const committing = useMutation({
    // Files are sent with their versions, so that nothing is committed that the user has not seen.
    mutationFn: () =>
      unwrap(api.projects[":id"].commits.$post({ param: { id }, query: { chatId }, json: { message, files } })),
    onSuccess: ({ id: made, changedByHooks }) => {
      const byHooks = changedByHooks.length > 0 ? ` The repository’s hooks changed ${nameSome(changedByHooks)}.` : "";
      showToast({ text: `Committed ${made.slice(0, 8)}.${byHooks}` });
      forgetMessage();
      ticks.onChange(paths, true);
    },
    onSettled: () => refetch(),
    // The form shows the error, so no toast is needed.
    onError: undefined,
  });
  const isMerging = status.operation === "merge";
  const isReady = !status.refusal && message.trim() !== "" && (isMerging || chosen.length > 0);
  if (paths.length === 0 && !isMerging && !committing.error) return null;
  return (
    <form
      className="max-h-1/2 shrink-0 space-y-2 overflow-y-auto border-t p-2"
      onSubmit={(event) => {
        event.preventDefault();
        committing.mutate();
      }}
    >
      {committing.error && <ErrorNotice error={committing.error} />}
      <div className="flex items-center gap-2">
        {paths.length > 1 && <Tick ticks={ticks} paths={paths} name="all files" className="mx-1" />}
        <textarea
          aria-label="Commit message"
          placeholder="Commit message"
          rows={1}
          maxLength={limits.commitMessageChars}
          className="field field-sizing-content max-h-32 flex-1 resize-none content-center"
          value={message}
          onChange={({ target }) => setMessage(target.value)}
        />
        <Button type="submit" look="primary" disabled={!isReady || committing.isPending}>
          Commit {plural(joinRenames(chosen).length, "file")}
        </Button>
      </div>
    </form>
  );
}
