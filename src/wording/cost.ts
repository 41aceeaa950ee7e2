import { formatCost } from "./amounts.ts";

/** An estimate, and the part of it that a plan covered. */
export interface Cost {
  estimatedCostUsd: number;
  planCostUsd: number;
}

export function billedUsd({ estimatedCostUsd, planCostUsd }: Cost): number {
  // Sums of fractions in another order may differ in their last digits.
  return Math.max(0, Number((estimatedCostUsd - planCostUsd).toFixed(9)));
}

/** Nobody was billed for what a plan covered, so those dollars are never added to the others. */
export function describeCost(cost: Cost): string {
  const billed = billedUsd(cost);
  if (cost.planCostUsd === 0) return formatCost(billed);
  const covered = `would have cost ${formatCost(cost.planCostUsd)}`;
  return billed === 0 ? covered : `${formatCost(billed)}, and the plan's part ${covered}`;
}
