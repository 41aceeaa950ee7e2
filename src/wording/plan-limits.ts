import { limits } from "../chat/limits.ts";
import type { PlanLimit } from "../chat/payer.ts";

// The terminal and the web app both say these. Times are in UTC, for `withLocalTimes` to rewrite.

const HOUR = 60;
const DAY = 24 * HOUR;

export function nameLimit({ id, windowMinutes: minutes, model }: PlanLimit): string {
  const name = `${minutes === null ? id.replaceAll("_", " ") : nameWindow(minutes)} limit`;
  return `${name.charAt(0).toUpperCase()}${name.slice(1)}${model ? ` for ${model}` : ""}`;
}

function nameWindow(minutes: number): string {
  if (minutes === 7 * DAY) return "weekly";
  if (minutes % DAY === 0) return `${minutes / DAY}-day`;
  return minutes % HOUR === 0 ? `${minutes / HOUR}-hour` : `${minutes}-minute`;
}

export function describeUse({ usedShare, state, resetsAt }: PlanLimit): string {
  const unmeasured = state === "near" ? "nearly used up" : "not reached";
  const used = state === "reached" ? "reached" : usedShare === null ? unmeasured : `${percentOf(usedShare)}% used`;
  return resetsAt ? `${used}, resets ${resetsAt}` : used;
}

/** Only a limit that is reached may read as 100%. */
function percentOf(share: number): number {
  return Math.min(Math.round(share * 100), share < 1 ? 99 : 100);
}

export function describeLimit(limit: PlanLimit): string {
  return `${nameLimit(limit)}: ${describeUse(limit)}`;
}

export function isNear({ state, usedShare }: PlanLimit): boolean {
  return state !== "ok" || (usedShare ?? 0) >= limits.planWarningShare;
}

/** Leaves out the limits that have reset since they were reported, and puts the shortest window first. */
export function limitsInForce(reported: readonly PlanLimit[], now: number): PlanLimit[] {
  return reported
    .filter(({ resetsAt }) => resetsAt === null || Date.parse(resetsAt) > now)
    .sort((a, b) => (a.windowMinutes ?? 0) - (b.windowMinutes ?? 0) || a.id.localeCompare(b.id));
}

/** Gives null unless one of the limits is near or reached. */
export function warnOfLimits(reported: readonly PlanLimit[], now: number): string | null {
  const near = limitsInForce(reported, now).filter(isNear);
  if (near.length === 0) return null;
  const state = near.some(({ state }) => state === "reached") ? "has reached" : "is near";
  return [`Your plan ${state} a limit.`, ...near.map((limit) => `${describeLimit(limit)}.`)].join(" ");
}
