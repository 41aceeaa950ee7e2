import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { CircleCheck, FolderGit2, GitBranch } from "lucide-react";
import { type ReactNode, useState } from "react";
import { plural } from "../../src/chat/amounts.ts";
import type { FileChange, GitStatus } from "../../src/chat/changes.ts";
import { limits } from "../../src/chat/limits.ts";
import { api, unwrap } from "../api/client.ts";
import { fromDisk, type Place, useActivity } from "../files/place.ts";
import { Button } from "../ui/button.tsx";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";
import { ChangeList } from "./change-list.tsx";

/** The folder's git status, and a form that commits it. */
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
  const [message, setMessage] = useState("");
  const [leftOut, setLeftOut] = useState<string[]>([]);
  const chosen = status?.files.map(({ path }) => path).filter((path) => !leftOut.includes(path)) ?? [];
  const committing = useMutation({
    // By name, so that a file which appeared since the list was drawn is not committed unseen.
    mutationFn: () =>
      unwrap(api.projects[":id"].commits.$post({ param: { id }, query: { chatId }, json: { message, paths: chosen } })),
    onSuccess: (commit) => {
      showToast({ text: `Committed ${commit.id.slice(0, 8)}.` });
      setMessage("");
      setLeftOut([]);
    },
    onSettled: () => refetch(),
    // Shown in the form instead of a toast.
    onError: undefined,
  });
  const renderChoice = ({ path }: FileChange): ReactNode => (
    <input
      type="checkbox"
      aria-label={`Commit ${path}`}
      className="mt-1.5 size-4 shrink-0 accent-accent pointer-coarse:mt-2.5"
      checked={!leftOut.includes(path)}
      onChange={({ target }) =>
        setLeftOut(target.checked ? leftOut.filter((each) => each !== path) : [...leftOut, path])
      }
    />
  );

  if (!status) return error && <ErrorNotice error={error} retry={refetch} />;
  if (!status.isRepository) {
    return (
      <Empty icon={FolderGit2} title="This folder is not in a git repository">
        Each chat still shows what its turns changed.
      </Empty>
    );
  }
  return (
    <div className="space-y-3">
      <p className="flex items-center gap-1.5 font-medium wrap-anywhere">
        <GitBranch className="text-muted" /> {status.branch ?? "No branch"}
      </p>
      {status.files.length === 0 ? (
        <Empty icon={CircleCheck} title="Nothing to commit">
          The folder is as its last commit left it.
        </Empty>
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
            <Button
              type="submit"
              look="primary"
              disabled={!message.trim() || chosen.length === 0 || committing.isPending}
            >
              Commit {plural(chosen.length, "file")}
            </Button>
          </form>
          {committing.error && <ErrorNotice error={committing.error} />}
          <ChangeList changes={status} fetchOne={fetchStatus} renderLead={renderChoice} />
        </>
      )}
    </div>
  );
}
