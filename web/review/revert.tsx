import { useMutation } from "@tanstack/react-query";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import type { Reverted } from "../../src/chat/changes.ts";
import { api, unwrap } from "../api/client.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { useUnsaved } from "../ui/unsaved.ts";
import type { Diff, ReviewedFile, Scope } from "./use-diff.ts";

type PastRevert = Reverted & { what: string };

/** The newest comes last. They are kept until they are dismissed, because a toast would be gone too soon. */
function usePastReverts(chatId: string): ReturnType<typeof useUnsaved<PastRevert[]>> {
  return useUnsaved<PastRevert[]>(`review:${chatId}:reverts`, []);
}

export function useRevert(id: string, scope: Scope, diff: Diff): (file: ReviewedFile, hunk?: number) => void {
  const [past, setPast] = usePastReverts(id);
  const { mutate, isPending } = useMutation({
    async mutationFn({ file: { paths }, hunk }: { file: ReviewedFile; hunk?: number }) {
      const listed = diff.changes?.files.filter(({ path }) => paths.includes(path)) ?? [];
      const json = { ...scope, files: listed.map(({ path, version }) => ({ path, version })), hunk };
      const reverted = await unwrap(api.chats[":id"].revert.$post({ param: { id }, json }));
      setPast([...past, { ...reverted, what: `${hunk ? "a hunk of " : ""}${paths.join(" → ")}` }]);
    },
    onSettled: () => diff.refetch(),
  });
  return (file, hunk) => isPending || mutate({ file, hunk });
}

export function LastRevert({ chatId: id, refetch }: { chatId: string; refetch: () => unknown }): ReactNode {
  const [past, setPast] = usePastReverts(id);
  const undoing = useMutation({
    mutationFn: (revert: string) => unwrap(api.chats[":id"].revert.undo.$post({ param: { id }, json: { revert } })),
    onSuccess: () => setPast(past.slice(0, -1)),
    onSettled: () => refetch(),
  });
  const last = past.at(-1);
  return (
    <div role="status" className="flex shrink-0 items-center gap-1 border-t bg-panel py-1.5 pr-2 pl-3 empty:sr-only">
      {last && (
        <>
          <p className="min-w-0 flex-1 wrap-anywhere">
            Reverted {last.what}.
            {last.backup && (
              <span title={last.backup} className="block truncate text-xs text-muted">
                A copy is in {last.backup}
              </span>
            )}
          </p>
          <Button aria-label="Undo the revert" disabled={undoing.isPending} onClick={() => undoing.mutate(last.id)}>
            Undo
          </Button>
          <IconButton icon={X} label="Dismiss" onClick={() => setPast([])} />
        </>
      )}
    </div>
  );
}
