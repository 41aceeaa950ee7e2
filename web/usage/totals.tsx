import type { ReactNode } from "react";
import type { Sum } from "../../src/chat/stats.ts";
import { formatCost, formatCount, plural } from "../../src/wording/amounts.ts";
import { formatCompact, formatShare, formatSpend } from "../ui/format.ts";

export function Totals({ sum }: { sum: Sum }): ReactNode {
  const figures = {
    "Estimated cost": formatSpend(sum),
    Turns: formatCount(sum.turns),
    "Input cached": formatShare(sum.cacheReadTokens, sum.cacheReadTokens + sum.uncachedTokens),
    "Uncached tokens": formatCompact(sum.uncachedTokens),
  };
  return (
    <div className="@container space-y-2">
      <dl className="card grid grid-cols-2 gap-px overflow-hidden bg-line @xl:grid-cols-4">
        {Object.entries(figures).map(([name, value]) => (
          <div key={name} className="bg-canvas px-3 py-2">
            <dt className="text-xs text-muted">{name}</dt>
            <dd className="text-xl font-semibold tabular-nums">{value}</dd>
          </div>
        ))}
      </dl>
      {sum.planCostUsd > 0 && (
        <p className="text-muted">
          The cost leaves out what your plan covered, which would have cost{" "}
          <span className="font-medium text-ink">{formatCost(sum.planCostUsd)}</span>.
        </p>
      )}
      {sum.unpricedTurns > 0 && (
        <p className="text-xs text-muted">
          The cost leaves out {plural(sum.unpricedTurns, "turn")} on models with no known price. Prices can be set in
          config.json.
        </p>
      )}
    </div>
  );
}
