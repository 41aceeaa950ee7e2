import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ImportSummary } from "../../src/chat/import.ts";
import { plural } from "../../src/wording/amounts.ts";
import { summariseImport } from "../../src/wording/import.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { formatMoment } from "../ui/format.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { cancelImport, undoImport, useReport } from "./queries.ts";
import { Report } from "./report.tsx";

export function ImportCard({ summary, isNewest }: { summary: ImportSummary; isNewest: boolean }): ReactNode {
  const { id, status, progress, paths, createdAt } = summary;
  const [wasOpened, setOpened] = useState(false);
  const [isAsking, setAsking] = useState(false);
  const isOpen = (isNewest && status !== "following") || wasOpened;
  const report = useReport(summary, isOpen);
  const cancelling = useMutation({ mutationFn: () => cancelImport(id) });
  return (
    <article className="card space-y-2 px-3 py-2">
      <div className="flex flex-wrap items-center gap-x-2 gap-y-1">
        <p className="min-w-0 flex-1 basis-56 wrap-anywhere">
          <span role="status" className="font-medium">
            {summariseImport(summary)}
          </span>
          <span className="block text-xs text-muted">
            {formatMoment(createdAt)}, from {paths.length > 2 ? "the usual folders" : paths.join(" and ")}
          </span>
        </p>
        {!isOpen && (
          <Button look="quiet" onClick={() => setOpened(true)}>
            Details
          </Button>
        )}
        {status === "running" && (
          <Button disabled={cancelling.isPending} onClick={() => cancelling.mutate()}>
            Cancel
          </Button>
        )}
        {status !== "running" && status !== "undone" && progress.chats > 0 && (
          <Button onClick={() => setAsking(true)}>Undo</Button>
        )}
      </div>
      {status === "running" && (
        <progress
          aria-label="Files read"
          className="block w-full accent-accent"
          max={progress.files || undefined}
          value={progress.files ? progress.filesDone : undefined}
        />
      )}
      {report.error && <ErrorNotice error={report.error} retry={report.refetch} />}
      {isOpen && report.data && <Report report={report.data} />}
      {isAsking && <UndoDialog summary={summary} onClose={() => setAsking(false)} onUndone={() => setOpened(true)} />}
    </article>
  );
}

function UndoDialog(props: { summary: ImportSummary; onClose: () => void; onUndone: () => void }): ReactNode {
  const { summary, onClose, onUndone } = props;
  const undoing = useMutation({ mutationFn: () => undoImport(summary.id).then(onUndone), onSuccess: onClose });
  return (
    <Dialog title="Undo this import?" onClose={onClose}>
      <p>
        This erases the {plural(summary.progress.chats, "chat")} that it made, but keeps any chat or project that you
        have used, changed or typed a draft in since. The files that they came from stay as they are.
        {summary.status === "following" && " Following stops."}
      </p>
      <div className="mt-4 flex justify-end gap-2">
        <Button onClick={onClose}>Keep them</Button>
        <Button look="primary" disabled={undoing.isPending} onClick={() => undoing.mutate()}>
          Erase the chats
        </Button>
      </div>
    </Dialog>
  );
}
