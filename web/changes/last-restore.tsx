import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { plural } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { formatMoment } from "../ui/format.ts";
import { undoRestore } from "./undo-restore.ts";

export function LastRestore({ chatId: id }: { chatId: string }): ReactNode {
  const { data } = useQuery({
    queryKey: ["restores", id],
    queryFn: () => unwrap(api.chats[":id"].rewind.restores.$get({ param: { id }, query: {} })),
    staleTime: 0,
  });
  const { mutate, isPending } = useMutation({ mutationFn: (restore: string) => undoRestore(id, restore) });
  const last = data?.items[0];
  if (!last) return null;
  return (
    <div className="card flex flex-wrap items-center gap-2 px-3 py-2">
      <p className="min-w-0 flex-1 basis-56 wrap-anywhere">
        The last restore changed {plural(last.files, "file")}, on {formatMoment(last.createdAt)}.
        {last.backup && (
          <span className="block text-xs text-muted">What it replaced or removed is kept in {last.backup}</span>
        )}
      </p>
      <Button disabled={isPending} onClick={() => mutate(last.id)}>
        Undo the restore
      </Button>
    </div>
  );
}
