import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Verification } from "../../src/chat/backup.ts";
import { formatBytes } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { formatMoment } from "../ui/format.ts";
import { ErrorNotice, Notice, Wording } from "../ui/notice.tsx";

export function Backups(): ReactNode {
  const { data, error, refetch } = useQuery({
    queryKey: ["backups"],
    queryFn: () => unwrap(api.backups.$get({ query: {} })),
    staleTime: 0,
  });
  const backingUp = useMutation({
    mutationFn: () => unwrap(api.backups.$post({ json: {} })),
    onSuccess: () => refetch(),
  });
  const verifying = useMutation({ mutationFn: () => unwrap(api.verifications.$post()) });
  return (
    <>
      {error && <ErrorNotice error={error} retry={refetch} />}
      <p className="text-muted">
        <Wording text="Copy a backup’s folder to another disk. `throughline restore --help` says how to put one back." />
      </p>
      <ul className="card divide-y empty:hidden">
        {data?.items.map(({ path, createdAt, databaseBytes }) => (
          <li key={path} className="px-3 py-2 font-medium">
            {formatMoment(createdAt)}{" "}
            <span className="block text-xs font-normal wrap-anywhere text-muted">
              {formatBytes(databaseBytes)} of chats · {path}
            </span>
          </li>
        ))}
      </ul>
      <div className="flex gap-2">
        <Button disabled={backingUp.isPending} onClick={() => backingUp.mutate()}>
          {backingUp.isPending ? "Backing up…" : "Back up now"}
        </Button>
        <Button disabled={verifying.isPending} onClick={() => verifying.mutate()}>
          {verifying.isPending ? "Verifying…" : "Verify the data"}
        </Button>
      </div>
      <div role="status">{verifying.data && <Verdict {...verifying.data} />}</div>
    </>
  );
}

function Verdict({ ok, checks }: Verification): ReactNode {
  if (ok) return <p>The database, the log, the search index and the attachments are sound.</p>;
  const detail = checks.flatMap(({ faults }) => faults).join(". ");
  return (
    <Notice tone="bad" detail={`${detail}.`} remedy="Nothing was changed. Stop the server and restore a backup." />
  );
}
