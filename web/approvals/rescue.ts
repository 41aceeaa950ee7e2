import { useEffect } from "react";
import type { Approval } from "../../src/chat/approval.ts";
import { addToDraft } from "../composer/draft.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { forgetUnsaved, unsavedUnder } from "../ui/unsaved.ts";

/** A note, or the replies to questions. */
type Typed = string | { own: string }[];

/** The forms whose words are on their way. A request may leave the page before its answer is confirmed. */
const sending = new Set<string>();

/** What is typed into a request's form is kept under this name. */
export function unsavedNameOf({ chatId, id }: Pick<Approval, "chatId" | "id">): string {
  return `approval:${chatId}:${id}`;
}

/** Forgets a form's words once `send` has delivered them. */
export async function deliverWords(name: string, send: () => Promise<unknown>): Promise<void> {
  sending.add(name);
  await send().finally(() => sending.delete(name));
  forgetUnsaved(name);
}

/** Moves typed words to the composer if their request has ended without them, also while another page was shown. */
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
