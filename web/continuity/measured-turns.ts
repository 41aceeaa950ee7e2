import { useMemo } from "react";
import type { Turn } from "../../src/chat/turn.ts";
import { useFeedState } from "../feed/context.tsx";

/** Only loaded turns that reached a model since the last clear are included, oldest first. */
export function useMeasuredTurns(): Turn[] {
  const messages = useFeedState((feed) => feed.messages);
  const turns = useFeedState((feed) => feed.turns);
  return useMemo(() => {
    const sinceClear = messages.slice(messages.findLastIndex(({ role }) => role === "clear") + 1);
    return [...new Set(sinceClear.map(({ turnId }) => turnId))]
      .flatMap((id) => turns[id] ?? [])
      .filter(({ usage }) => usage.contextTokens > 0);
  }, [messages, turns]);
}
