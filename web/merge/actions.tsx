import { useMutation } from "@tanstack/react-query";
import { Archive } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { navigate } from "wouter/use-browser-location";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { noteChat } from "../api/live-lists.ts";
import { Button } from "../ui/button.tsx";
import { Spinner } from "../ui/notice.tsx";
import { showError, showToast } from "../ui/toasts.tsx";

/** The button is not disabled while it runs, because that would drop the focus. */
export function ActionButton({
  run,
  children,
  ...rest
}: ComponentProps<typeof Button> & { run: () => Promise<unknown> }): ReactNode {
  const { mutate, isPending } = useMutation({ mutationFn: run, onError: (error) => showError(error) });
  return (
    <Button aria-disabled={isPending} onClick={() => isPending || mutate()} {...rest}>
      {isPending && <Spinner label="Working" />}
      {children}
    </Button>
  );
}

export function FinishButton({ id }: { id: string }): ReactNode {
  async function finish(): Promise<void> {
    const { keptFolders = [], ...chat } = await unwrap(api.chats[":id"].finish.$post({ param: { id } }));
    noteChat(chat);
    navigate("/");
    const kept = keptFolders.length > 0 ? ` Files were kept in ${keptFolders.join(", ")}` : "";
    showToast({ text: `The chat is archived, and has left its worktree.${kept}`, staysOpen: kept !== "" });
  }
  return (
    <ActionButton look="primary" run={finish}>
      <Archive /> Archive and remove the worktree
    </ActionButton>
  );
}

/** Only the preview is waited for, since GitHub may be slow. */
export function refreshMerge(id: string): Promise<void> {
  void cache.invalidateQueries({ queryKey: ["merge", id, "pull-request"] });
  return cache.invalidateQueries({ queryKey: ["merge", id, "preview"] });
}
