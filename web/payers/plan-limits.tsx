import { clsx } from "clsx";
import type { ReactNode } from "react";
import type { PlanLimit } from "../../src/chat/payer.ts";
import { withLocalTimes } from "../../src/wording/local-times.ts";
import { describeUse, isNear, nameLimit } from "../../src/wording/plan-limits.ts";
import { formatMoment, formatShare } from "../ui/format.ts";

export function PlanLimits({ limits }: { limits: PlanLimit[] }): ReactNode {
  return limits.map((limit) => {
    const isReached = limit.state === "reached";
    const share = isReached ? 1 : limit.usedShare;
    return (
      <div key={limit.id} className="space-y-1 text-xs">
        <p className="flex flex-wrap justify-between gap-x-3">
          <span>{nameLimit(limit)}</span>{" "}
          <span className="text-muted tabular-nums">{withLocalTimes(describeUse(limit), formatMoment)}</span>
        </p>
        {share !== null && (
          <div className="h-1.5 overflow-hidden rounded-full bg-fill">
            <div
              className={clsx("h-full", isReached ? "bg-bad" : isNear(limit) ? "bg-warn" : "bg-accent")}
              style={{ width: formatShare(share, 1) }}
            />
          </div>
        )}
      </div>
    );
  });
}
