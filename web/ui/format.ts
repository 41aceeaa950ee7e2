import { formatCost } from "../../src/wording/amounts.ts";
import { billedUsd, type Cost } from "../../src/wording/cost.ts";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

export function formatCompact(count: number): string {
  return compact.format(count);
}

/** "$0.00" would suggest that turns with an unknown price were free. */
export function formatSpend(sum: Cost & { unpricedTurns: number }): string {
  return sum.estimatedCostUsd === 0 && sum.unpricedTurns > 0 ? "no price" : formatCost(billedUsd(sum));
}

/** The share is rounded down, so that 100% means all of it. */
export function formatShare(part: number, whole: number): string {
  return `${whole > 0 ? Math.floor((100 * part) / whole) : 0}%`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function formatMoment(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export function formatAge(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return relative.format(-minutes, "minute");
  if (minutes < 24 * 60) return relative.format(-Math.floor(minutes / 60), "hour");
  return relative.format(-Math.floor(minutes / (24 * 60)), "day");
}

/** `claude/claude-sonnet-4-5` is Sonnet 4.5. Any other model keeps the name that its provider gave it. */
export function formatModel(id: string): string {
  const [, initial, family, version] = /^claude\/claude-([a-z])([a-z]+)-(\d+(?:-\d{1,2})?)(?:-\d{8})?$/.exec(id) ?? [];
  return initial && version
    ? `${initial.toUpperCase()}${family} ${version.replace("-", ".")}`
    : id.slice(id.indexOf("/") + 1);
}
