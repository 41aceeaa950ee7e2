import { useEffect, useRef } from "react";
import { addToDraft } from "../composer/draft.ts";
import { useFeed } from "../feed/context.tsx";
import { forgetUnsaved, hasUnsaved } from "../ui/unsaved.ts";

/** What is typed into a request's form is kept under this name. */
export function unsavedNameOf(approvalId: string): string {
  return `approval:${approvalId}`;
}

/** Moves typed words to the composer if their request ends without them, as at a stop. Call the result on sending. */
export function useRescue(approvalId: string, text: string): () => void {
  const feed = useFeed();
  const words = useRef({ typed: "", sent: "" });
  words.current.typed = text;
  useEffect(
    () => () => {
      if (feed.view.getState().approvals.some(({ id }) => id === approvalId)) return;
      const { typed, sent } = words.current;
      const name = unsavedNameOf(approvalId);
      if (hasUnsaved(name) && typed !== sent) addToDraft(feed.chatId, { text: typed, files: [] });
      forgetUnsaved(name);
    },
    [feed, approvalId],
  );
  return () => {
    words.current.sent = text;
  };
}
