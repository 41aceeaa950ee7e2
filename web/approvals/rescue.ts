import { useEffect } from "react";
import type { Approval } from "../../src/chat/approval.ts";
import { addToDraft } from "../composer/draft.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { forgetUnsaved, unsavedUnder } from "../ui/unsaved.ts";

/** The input is a note or the replies to questions. */
type Typed = string | { own: string }[];

/** These forms are being sent. A request may leave the page before its answer is confirmed. */
const sending = new Set<string>();

export function unsavedNameOf({ chatId, id }: Pick<Approval, "chatId" | "id">): string {
  return `approval:${chatId}:${id}`;
}

/** The saved input is cleared only after `send` has delivered it. */
export async function deliverWords(name: string, send: () => Promise<unknown>): Promise<void> {
  sending.add(name);
  await send().finally(() => sending.delete(name));
  forgetUnsaved(name);
}

/** Typed text moves to the composer if its request ends unanswered, so that it is not lost. */
export function useRescue(): void {
  const { chatId } = useFeed();
  const approvals = useFeedState((feed) => (feed.isLoaded ? feed.approvals : null));
  useEffect(() => {
    if (!approvals) return;
    for (const [name, typed] of unsavedUnder<Typed>(unsavedNameOf({ chatId, id: "" }))) {
      if (sending.has(name) || approvals.some((approval) => unsavedNameOf(approval) === name)) continue;
      const text = typeof typed === "string" ? typed : typed.flatMap(({ own }) => own.trim() || []).join("\n");
      if (text.trim()) addToDraft(chatId, { text, files: [] });
      forgetUnsaved(name);
    }
  }, [chatId, approvals]);
}
