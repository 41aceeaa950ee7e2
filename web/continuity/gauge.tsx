import { clsx } from "clsx";
import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import type { Chat } from "../../src/chat/chat.ts";
import { cache } from "../api/cache.ts";
import { useModels } from "../api/queries.ts";
import { buttonClass } from "../ui/button.tsx";
import { formatCompact, formatShare } from "../ui/format.ts";
import { useMeasuredTurns } from "./measured-turns.ts";

const NEARLY_FULL = 0.8;

export function useContextUse(chat: Chat): { used: number; window: number } {
  return {
    used: useMeasuredTurns().at(-1)?.usage.contextTokens ?? 0,
    window: useModels().find(({ id }) => id === chat.model)?.contextTokens ?? 0,
  };
}

export function ContextGauge({ chat }: { chat: Chat }): ReactNode {
  const { used, window } = useContextUse(chat);
  // A local server, whose models have no price, tells a window only once a turn has loaded the model.
  const loaded = useModels().find(({ id, prices }) => used > 0 && id === chat.model && !prices)?.id;
  useEffect(() => void (loaded && cache.invalidateQueries({ queryKey: ["models"] })), [loaded]);
  const share = window > 0 ? Math.min(1, used / window) : 0;
  return (
    <Link
      href={`/chats/${chat.id}/context`}
      aria-label={`Context: ${formatShare(used, window)} full`}
      title={`${formatCompact(used)} of ${formatCompact(window)} tokens of context`}
      className={clsx(buttonClass("quiet"), "tabular-nums")}
    >
      <svg aria-hidden="true" viewBox="0 0 16 16" fill="none" strokeWidth="2.5" className="size-4 -rotate-90">
        <circle cx="8" cy="8" r="6" className="stroke-line" />
        <circle
          cx="8"
          cy="8"
          r="6"
          pathLength="1"
          strokeDasharray={`${share} 1`}
          className={share > NEARLY_FULL ? "stroke-warn" : "stroke-accent"}
        />
      </svg>
      {formatShare(used, window)}
    </Link>
  );
}
