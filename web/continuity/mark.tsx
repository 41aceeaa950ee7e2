import { clsx } from "clsx";
import type { ReactNode } from "react";
import { type Kind, kinds } from "../../src/chat/reasons.ts";
import type { Continuity, Turn } from "../../src/chat/turn.ts";
import { formatBytes, formatCost, formatCount } from "../../src/wording/amounts.ts";
import { Facts } from "../ui/facts.tsx";
import { formatDuration, formatModel, formatMoment, formatShare } from "../ui/format.ts";
import { Popover } from "../ui/popover.tsx";

/** A delta is the normal case, so it has no label. */
const words: Record<Kind, string | null> = {
  delta: null,
  bootstrap: "New session",
  reattach: "Reattached",
  fork: "Branched",
  rebuild: "Rebuilt",
  flatten: "Flattened",
  disabled: "Continuity off",
};

export function ContinuityMark({ turn, followsDisabled }: { turn: Turn; followsDisabled: boolean }): ReactNode {
  const { continuity, usage } = turn;
  if (!continuity) return null;
  const { kind, attempts } = continuity;
  const input = usage.cacheReadTokens + usage.uncachedTokens;
  const parts = [
    attempts === 0 ? "Not started" : kind === "disabled" && followsDisabled ? null : words[kind],
    kind === "flatten" && attempts > 0 && `${formatBytes(continuity.payloadBytes)} sent as prose`,
    input > 0 && `${formatShare(usage.cacheReadTokens, input)} cached`,
    input > 0 && usage.estimatedCostUsd !== null && formatCost(usage.estimatedCostUsd),
  ];
  const trigger = (
    <button
      type="button"
      className={clsx(
        "-ml-1.5 flex min-h-6 items-center gap-2 rounded-md px-1.5 text-xs tabular-nums hover:bg-fill aria-expanded:bg-fill pointer-coarse:min-h-8",
        kind === "flatten" ? "text-warn" : "text-muted",
      )}
    >
      <span className="sr-only select-none">Continuity: </span>
      <span className={clsx("h-1 w-5 shrink-0 overflow-hidden rounded-full", input > 0 ? "bg-uncached" : "bg-line")}>
        <span className="block h-full bg-cached" style={{ width: formatShare(usage.cacheReadTokens, input) }} />
      </span>
      {parts.filter(Boolean).join(" · ")}
    </button>
  );
  return (
    <Popover label="Continuity" trigger={trigger}>
      <div className="p-3">
        <Observation turn={turn} continuity={continuity} />
      </div>
    </Popover>
  );
}

export function Observation({ turn, continuity }: { turn: Turn; continuity: Continuity }): ReactNode {
  const { kind, reason, cause, remedy, cacheMiss, model, account, attempts } = continuity;
  const { usage, endedAt } = turn;
  return (
    <div className="space-y-2">
      <p>
        {cause} {attempts > 0 && reason !== "prefix_matched" && kinds[kind]}{" "}
        {remedy && <span className="text-muted">{remedy}</span>}
      </p>
      {cacheMiss && (
        <p>
          <span className="font-medium text-warn">Cache miss.</span> {cacheMiss.cause}
        </p>
      )}
      <div className="border-t pt-2 text-xs">
        <Facts
          facts={{
            "Cached tokens": formatCount(usage.cacheReadTokens),
            "Uncached tokens": formatCount(usage.uncachedTokens),
            "Written to the cache": formatCount(usage.cacheWriteTokens),
            "Output tokens": formatCount(usage.outputTokens),
            "Estimated cost":
              usage.estimatedCostUsd === null ? "No price is known" : formatCost(usage.estimatedCostUsd),
            "First token": usage.firstTokenMs === null ? null : formatDuration(usage.firstTokenMs),
            Continuity: attempts > 0 ? `${kind} / ${reason}` : null,
            Model: formatModel(model),
            Account: account,
            Attempts: attempts > 1 ? attempts : null,
            Ended: endedAt && formatMoment(endedAt),
          }}
        />
      </div>
    </div>
  );
}
