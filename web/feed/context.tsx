import { createContext, type ReactNode, use, useEffect, useState } from "react";
import { useStore } from "zustand";
import { isChatCommand } from "../../src/wording/command-receipt.ts";
import { onAccepted } from "../outbox/outbox.ts";
import { showToast } from "../ui/toasts.tsx";
import { Feed, type FeedView } from "./feed.ts";

const FeedContext = createContext<Feed | null>(null);

/** The provider follows one chat while it is mounted, so its key must be the chat's id. */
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

/** A component renders only when its selected part changes, so a streamed token leaves the rest alone. */
export function useFeedState<Part>(select: (view: FeedView) => Part): Part {
  return useStore(useFeed().view, select);
}
