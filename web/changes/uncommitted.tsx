import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { CircleCheck, FolderGit2, GitBranch } from "lucide-react";
import type { ReactNode } from "react";
import type { GitStatus } from "../../src/chat/changes.ts";
import { limits } from "../../src/chat/limits.ts";
import { nameSome, plural } from "../../src/wording/amounts.ts";
import { joinRenames } from "../../src/wording/file-changes.ts";
import { api, unwrap } from "../api/client.ts";
import { fromDisk, type Place, useActivity } from "../files/place.ts";
import { Button } from "../ui/button.tsx";
import { Empty, ErrorNotice, Notice } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";
import { useUnsaved } from "../ui/unsaved.ts";
import { ChangeList } from "./change-list.tsx";

export function Uncommitted({ place }: { place: Place }): ReactNode {
  const { projectId: id, chatId } = place;
  const fetchStatus = (path?: string): Promise<GitStatus> =>
    unwrap(api.projects[":id"].status.$get({ param: { id }, query: { chatId, path } }));
  const {
    data: status,
    error,
    refetch,
  } = useQuery({
    queryKey: ["git", place, useActivity(place)],
    queryFn: () => fetchStatus(),
    placeholderData: keepPreviousData,
    ...fromDisk,
  });
  const name = `commit:${id}:${chatId ?? ""}`;
  const [message, setMessage, forgetMessage] = useUnsaved(`${name}:message`, "");
  const [leftOut, setLeftOut] = useUnsaved<string[]>(`${name}:left-out`, []);
  const unticked = new Set(leftOut);
  const isTicked = (path: string): boolean => !unticked.has(path);
  const chosen = status?.files.filter(({ path }) => isTicked(path)) ?? [];
  const files = chosen.map(({ path, version }) => ({ path, version }));
  const committing = useMutation({
    // Files are sent with their versions, so that nothing is committed that the user has not seen.
    mutationFn: () =>
      unwrap(api.projects[":id"].commits.$post({ param: { id }, query: { chatId }, json: { message, files } })),
    onSuccess: ({ id: made, changedByHooks }) => {
      const byHooks = changedByHooks.length > 0 ? ` The repository’s hooks changed ${nameSome(changedByHooks)}.` : "";
      showToast({ text: `Committed ${made.slice(0, 8)}.${byHooks}` });
      forgetMessage();
      setLeftOut([]);
    },
    onSettled: () => refetch(),
    // The form shows the error, so no toast is needed.
    onError: undefined,
  });
  const tick = (paths: string[], ticked: boolean): void => {
    for (const path of paths) unticked[ticked ? "delete" : "add"](path);
    setLeftOut([...unticked]);
  };

  if (!status) return error && <ErrorNotice error={error} retry={refetch} />;
  if (!status.isRepository) {
    return (
      <Empty icon={FolderGit2} title="This folder is not in a git repository">
        Each chat still shows what its turns changed.
      </Empty>
    );
  }
  const failure = committing.error && <ErrorNotice error={committing.error} />;
  const isMerging = status.operation === "merge";
  const isReady = !status.refusal && message.trim() !== "" && (isMerging || chosen.length > 0);
  return (
    <div className="space-y-3">
      <p className="flex items-center gap-1.5 font-medium wrap-anywhere">
        <GitBranch className="text-muted" /> {status.branch ?? "No branch"}
      </p>
      {status.refusal && <Notice tone="warn" {...status.refusal} />}
      {isMerging && !status.refusal && (
        <Notice
          tone="warn"
          detail="git is in the middle of a merge."
          remedy="No conflict is open, so this commit ends it."
        />
      )}
      {status.files.length === 0 && !isMerging ? (
        <>
          {failure}
          <Empty icon={CircleCheck} title="Nothing to commit">
            The folder is as its last commit left it.
          </Empty>
        </>
      ) : (
        <>
          <form
            className="flex flex-wrap items-start justify-end gap-2"
            onSubmit={(event) => {
              event.preventDefault();
              committing.mutate();
            }}
          >
            <textarea
              aria-label="Commit message"
              placeholder="Commit message"
              rows={2}
              maxLength={limits.commitMessageChars}
              className="field flex-1 basis-64"
              value={message}
              onChange={({ target }) => setMessage(target.value)}
            />
            <Button type="submit" look="primary" disabled={!isReady || committing.isPending}>
              Commit {plural(joinRenames(chosen).length, "file")}
            </Button>
          </form>
          {failure}
          <ChangeList changes={status} fetchOne={fetchStatus} ticks={{ verb: "Commit", isTicked, onChange: tick }} />
        </>
      )}
    </div>
  );
}
