import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { describeCache, describeCompaction } from "../../src/wording/forecast.ts";
import { useFeedState } from "../feed/context.tsx";
import { runningTurnOf } from "../feed/state.ts";
import { send } from "../outbox/outbox.ts";
import { useNow } from "../ui/clock.ts";
import { focusComposer } from "./focus.ts";
import { useForecasts } from "./forecast.ts";
import { KeepWarm } from "./keep-warm.tsx";

/** Tells how long the provider's cache holds the chat, and what a send costs without it. */
export default function CacheLine({ chat }: { chat: Chat }): ReactNode {
  const isRunning = useFeedState((feed) => runningTurnOf(feed) !== undefined);
  const forecast = useForecasts(chat, isRunning ? [] : [chat.model]).data?.find(({ model }) => model === chat.model);
  useNow(limits.forecastPauseMs);
  const text = forecast && describeCache(forecast, Date.now());
  if (!text) return null;

  const compact = (): void => {
    send({ chatId: chat.id, text: "/compact", files: [], steer: false });
    focusComposer();
  };
  return (
    // The line keeps its room during a turn, so that the composer does not jump.
    <div
      className={`flex flex-wrap items-center gap-x-3 px-2.5 pb-1 text-xs text-muted ${isRunning ? "invisible" : ""}`}
    >
      <span title={forecast.cacheMiss?.cause}>{text}</span>
      {forecast.cachedUntil && <KeepWarm chat={chat} cachedUntil={forecast.cachedUntil} />}
      {forecast.compaction && (
        <span>
          <button type="button" className="min-h-6 cursor-pointer text-accent underline" onClick={compact}>
            Compact first
          </button>{" "}
          {describeCompaction(forecast.compaction)}
        </span>
      )}
    </div>
  );
}
