import { clsx } from "clsx";
import { lazy, type ReactNode, Suspense } from "react";
import type { Kind } from "../../src/chat/reasons.ts";
import type { Turn } from "../../src/chat/turn.ts";
import { formatBytes } from "../../src/wording/amounts.ts";
import { describeCost } from "../../src/wording/cost.ts";
import { formatShare } from "../ui/format.ts";
import { Popover } from "../ui/popover.tsx";

const Observation = lazy(() => import("./observation.tsx"));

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
  const { estimatedCostUsd, planCostUsd } = usage;
  const parts = [
    attempts === 0 ? "Not started" : kind === "disabled" && followsDisabled ? null : words[kind],
    kind === "flatten" && attempts > 0 && `${formatBytes(continuity.payloadBytes)} sent as prose`,
    input > 0 && `${formatShare(usage.cacheReadTokens, input)} cached`,
    input > 0 && estimatedCostUsd !== null && describeCost({ estimatedCostUsd, planCostUsd }),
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
        {/* The popover chooses its side by this height. */}
        <Suspense fallback={<div className="h-80" />}>
          <Observation turn={turn} continuity={continuity} />
        </Suspense>
      </div>
    </Popover>
  );
}
