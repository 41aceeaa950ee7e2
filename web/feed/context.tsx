import { createContext, type ReactNode, use, useEffect, useState } from "react";
import { useStore } from "zustand";
import { isChatCommand } from "../../src/wording/command-receipt.ts";
import { onAccepted } from "../outbox/outbox.ts";
import { showToast } from "../ui/toasts.tsx";
import { Feed, type FeedView } from "./feed.ts";

const FeedContext = createContext<Feed | null>(null);

/** Follows one chat for as long as it is mounted. Give it the chat's id as its key. */
export function FeedProvider({ chatId, children }: { chatId: string; children: ReactNode }): ReactNode {
  const [feed] = useState(() => new Feed(chatId));
  useEffect(() => {
    void feed.open();
    return () => feed.close();
  }, [feed]);
  useEffect(
    () =>
      onAccepted((turn) => {
        if (turn.chatId !== feed.chatId) return;
        if (isChatCommand(turn)) showToast({ text: turn.reply ?? "" });
        else feed.noteAccepted(turn);
      }),
    [feed],
  );
  return <FeedContext value={feed}>{children}</FeedContext>;
}

export function useFeed(): Feed {
  const feed = use(FeedContext);
  if (!feed) throw new Error("This component belongs inside a FeedProvider.");
  return feed;
}

/** Renders again only when the selected part changes, which is what keeps a token from touching the rest. */
export function useFeedState<Part>(select: (view: FeedView) => Part): Part {
  return useStore(useFeed().view, select);
}
