import type { ReactNode } from "react";
import { kinds } from "../../src/chat/reasons.ts";
import type { Continuity, Turn } from "../../src/chat/turn.ts";
import { formatCost, formatCount } from "../../src/wording/amounts.ts";
import { billedUsd } from "../../src/wording/cost.ts";
import { describePayer } from "../../src/wording/payer.ts";
import { limitsInForce } from "../../src/wording/plan-limits.ts";
import { PlanLimits } from "../payers/plan-limits.tsx";
import { Facts } from "../ui/facts.tsx";
import { formatDuration, formatModel, formatMoment } from "../ui/format.ts";

export default function Observation({ turn, continuity }: { turn: Turn; continuity: Continuity }): ReactNode {
  const { kind, reason, cause, remedy, cacheMiss, model, account, attempts } = continuity;
  const { usage, endedAt, payer, planLimits } = turn;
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
            Payer: payer && describePayer(payer),
            ...costFacts(usage),
            "First token": usage.firstTokenMs === null ? null : formatDuration(usage.firstTokenMs),
            Continuity: attempts > 0 ? `${kind} / ${reason}` : null,
            Model: formatModel(model),
            Account: account,
            Attempts: attempts > 1 ? attempts : null,
            Ended: endedAt && formatMoment(endedAt),
          }}
        />
      </div>
      <PlanLimits limits={limitsInForce(planLimits, Date.now())} />
    </div>
  );
}

function costFacts({ estimatedCostUsd, planCostUsd }: Turn["usage"]): Record<string, string | null> {
  if (estimatedCostUsd === null) return { "Estimated cost": "No price is known" };
  const billed = billedUsd({ estimatedCostUsd, planCostUsd });
  return {
    "Estimated cost": billed > 0 || planCostUsd === 0 ? formatCost(billed) : null,
    "Would have cost": planCostUsd > 0 ? formatCost(planCostUsd) : null,
  };
}
