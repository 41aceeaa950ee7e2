import { limits } from "../chat/limits.ts";

export function formatCount(count: number): string {
  return count.toLocaleString("en");
}

/** An estimate in dollars and cents. A turn often costs less than a cent, and should not look free. */
export function formatCost(usd: number): string {
  if (usd > 0 && usd < 0.0001) return "<$0.0001";
  return formatDollars(usd, usd < 0.01 ? 4 : 2);
}

/** A limit or a price, which somebody has set and which is therefore never rounded. */
export function formatExactCost(usd: number): string {
  return formatDollars(usd, 12);
}

function formatDollars(usd: number, maximumFractionDigits: number): string {
  return usd.toLocaleString("en", { style: "currency", currency: "USD", maximumFractionDigits });
}

export function plural(count: number, noun: string, many = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : many}`;
}

export function nameSome(names: readonly string[]): string {
  const rest = names.length - limits.namesInSentence;
  return names.slice(0, limits.namesInSentence).join(", ") + (rest > 0 ? ` and ${formatCount(rest)} more` : "");
}

export function formatBytes(bytes: number): string {
  if (bytes < 2 ** 10) return plural(bytes, "byte");
  return bytes < 2 ** 20 ? `${Math.round(bytes / 2 ** 10)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}
