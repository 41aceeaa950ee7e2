import type { ReactNode } from "react";
import type { Stats } from "../../src/chat/stats.ts";
import { formatCost, formatCount } from "../../src/wording/amounts.ts";
import { type Dimension, groupsWithRest } from "../../src/wording/stats.ts";
import { formatCompact, formatShare, formatSpend } from "../ui/format.ts";

type Group = Stats["byModel"][number];

interface BreakdownProps {
  title: string;
  stats: Stats;
  by: Dimension;
  describe?: (group: Group) => string;
}

/** The most expensive row comes first. */
export function Breakdown({ title, stats, by, describe }: BreakdownProps): ReactNode {
  const sorted = groupsWithRest(stats, by).toSorted((a, b) => b.estimatedCostUsd - a.estimatedCostUsd);
  const dearest = sorted[0]?.estimatedCostUsd;
  if (dearest === undefined) return null;
  const showsPlan = stats.total.planCostUsd > 0;
  return (
    <table aria-label={title} className="w-full table-fixed text-right tabular-nums">
      <thead>
        <tr className="border-b text-xs text-muted *:pb-1.5 *:font-normal">
          <th className="text-left">
            <h2 className="text-sm font-semibold text-ink">{title}</h2>
          </th>
          <th className="w-14 sm:w-20">Turns</th>
          <th className="w-24 max-sm:hidden">Uncached</th>
          <th className="w-20 sm:w-24">Cost</th>
          {showsPlan && <th className="w-20 sm:w-28">Would have cost</th>}
        </tr>
      </thead>
      <tbody>
        {sorted.map((group) => (
          <tr key={group.key} className="align-top *:pt-2">
            <th scope="row" className="text-left font-normal wrap-anywhere">
              {group.label} <span className="text-xs text-muted">{group.key && describe?.(group)}</span>
              <div
                className="mt-1 h-1 rounded-full bg-accent"
                style={{ width: formatShare(group.estimatedCostUsd, dearest) }}
              />
            </th>
            <td className="text-muted">{formatCount(group.turns)}</td>
            <td className="text-muted max-sm:hidden">{formatCompact(group.uncachedTokens)}</td>
            <td>{formatSpend(group)}</td>
            {showsPlan && <td className="text-muted">{formatCost(group.planCostUsd)}</td>}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
