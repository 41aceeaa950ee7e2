import type { ClaudePlan } from "../types.ts";

const windows = { five_hour: "5h", seven_day: "7d" } as const;

/** Gives the headers in which the API tells a subscriber of the plan's limits. They name the one that is most used. */
export function planHeaders(plan: ClaudePlan): Record<string, string> {
  const claim = plan.seven_day.utilization > plan.five_hour.utilization ? "seven_day" : "five_hour";
  const { utilization, resetsAt } = plan[claim];
  const fields = {
    status: utilization >= 1 ? "rejected" : "allowed",
    "representative-claim": claim,
    reset: resetsAt,
    "overage-status": plan.hasExtraUsage ? "allowed" : "rejected",
  };
  const ofWindows = (["five_hour", "seven_day"] as const).flatMap((id) => [
    [`${windows[id]}-utilization`, plan[id].utilization],
    [`${windows[id]}-reset`, plan[id].resetsAt],
  ]);
  const all = [...Object.entries(fields), ...ofWindows];
  return Object.fromEntries(all.map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)]));
}
