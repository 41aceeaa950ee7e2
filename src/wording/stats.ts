import type { Stats, Sum } from "../chat/stats.ts";
import { formatCost, formatCount } from "./amounts.ts";

// What the terminal and the web app both say, so that every sum of the usage leads to its total.

type Groups = Stats["byModel"];

/** What the turns are called that belong to no group. */
const restLabels = {
  byReason: "Imported, or never started",
  byProject: "No project",
  byModel: "No model",
  byAccount: "No account",
  byCacheMiss: "No miss recorded",
};
export type Dimension = keyof typeof restLabels;

/** Returns the groups, and one with the empty key for the turns that they leave out. */
export function groupsWithRest(stats: Stats, dimension: Dimension): Groups {
  const groups = stats[dimension];
  const rest = { ...stats.total };
  for (const field of Object.keys(rest) as (keyof Sum)[]) {
    // Sums of fractions in another order may differ in their last digits.
    const left = groups.reduce((sum, group) => sum - group[field], rest[field]);
    rest[field] = Math.max(0, Number(left.toFixed(9)));
  }
  return groups.length > 0 && rest.turns > 0 ? [...groups, { ...rest, key: "", label: restLabels[dimension] }] : groups;
}

export function describeImportedCost({ importedCostUsd }: Stats): string | null {
  if (importedCostUsd === 0) return null;
  return `${formatCost(importedCostUsd)} of the total is from imported chats. It was spent elsewhere, so no budget counts it.`;
}

export function describeRefreshes({ refreshes: { count, costUsd, savedUsd, wastedUsd } }: Stats): string | null {
  if (count === 0) return null;
  return (
    `Keeping the cache warm: ${formatCount(count)} ${count === 1 ? "refresh" : "refreshes"} for ${formatCost(costUsd)} of the total. ` +
    `Saved ${formatCost(savedUsd)} in cache misses, and wasted ${formatCost(wastedUsd)}.`
  );
}

/** The meter lists the refreshes of caches under this key, beside the turns' reasons. */
export const refreshReason = "cache_refresh";
