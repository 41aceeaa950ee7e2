import { GitBranch } from "lucide-react";
import type { ReactNode } from "react";
import { useActivity } from "../files/place.ts";
import { CommitForm, StatusNotices, statusOf, useCommitTicks } from "./commit.tsx";
import { DiffView } from "./diff-view.tsx";
import { useDiff } from "./use-diff.ts";

/** This is the review of what is not committed in a project's own folder. */
export function ProjectChanges({ projectId }: { projectId: string }): ReactNode {
  const place = { projectId };
  const diff = useDiff(place, { of: "uncommitted" }, useActivity(place));
  const ticks = useCommitTicks(place);
  const status = statusOf(diff);
  const title = status?.isRepository && (
    <p className="flex min-w-0 items-center gap-1.5 pl-1 font-medium wrap-anywhere">
      <GitBranch className="text-muted" /> {status.branch ?? "No branch"}
    </p>
  );
  return (
    <div className="card @container flex h-[calc(100dvh-11rem)] min-h-80 flex-col overflow-hidden">
      <DiffView name={projectId} diff={diff} title={title} actions={{ place, ticks }}>
        {status && <StatusNotices status={status} />}
      </DiffView>
      {status && <CommitForm place={place} status={status} refetch={diff.refetch} />}
    </div>
  );
}
