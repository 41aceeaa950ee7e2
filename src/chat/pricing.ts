import type { Prices } from "./model.ts";
import type { TokenCounts } from "./turn.ts";

/** US dollars per million tokens, for a request of a given size. */
export type Rates = Required<Omit<Prices, "tiers" | "webSearch">>;

/** Holds one request, or a part of one. */
export interface ModelRequest {
  model: string;
  tokens: TokenCounts;
  /** This is the size of the whole prompt, where `tokens` does not hold it. */
  promptTokens?: number;
}

/** A runtime reports this of a request. */
export interface UsageReport extends ModelRequest {
  /** The provider says that it charged this. */
  costUsd?: number;
  /** The runtime's own estimate is `usd`, for these tokens together with the `earlier` reports on this model. */
  estimate?: { usd: number; earlier: Omit<ModelRequest, "model">[] };
}

/** Counts all of a request's input, cached or not. */
export function promptTokensOf(tokens: TokenCounts): number {
  return tokens.inputTokens + tokens.cacheReadTokens + tokens.cacheWriteTokens;
}

export function ratesAt(prices: Prices, promptTokens: number): Rates {
  const reached = (prices.tiers ?? []).filter(({ aboveTokens }) => promptTokens > aboveTokens);
  const [tier = prices] = reached.sort((a, b) => b.aboveTokens - a.aboveTokens);
  const { input, output, cacheRead, cacheWrite, cacheWrite1h = Math.max(2 * input, cacheWrite) } = tier;
  return { input, output, cacheRead, cacheWrite, cacheWrite1h };
}

/**
 * Prices one request, in US dollars. A sum of requests cannot be priced, since each has its own tier. Where `tokens`
 * is only a part of a request, such as its output, `promptTokens` gives the size of the whole prompt.
 */
export function costOf(tokens: TokenCounts, prices: Prices, promptTokens = promptTokensOf(tokens)): number {
  const rates = ratesAt(prices, promptTokens);
  const forHour = Math.min(tokens.cacheWrite1hTokens ?? 0, tokens.cacheWriteTokens);
  const perMillion =
    tokens.inputTokens * rates.input +
    tokens.outputTokens * rates.output +
    tokens.cacheReadTokens * rates.cacheRead +
    (tokens.cacheWriteTokens - forHour) * rates.cacheWrite +
    forHour * rates.cacheWrite1h;
  return perMillion / 1e6 + (tokens.webSearches ?? 0) * (prices.webSearch ?? 0);
}

/**
 * Gives what a report adds to a turn's cost, or null if that is unknown. The provider's bill comes first, then prices
 * that the owner has set, then the runtime's estimate, which knows of surcharges and discounts, and then `prices`.
 */
export function costOfReport(report: UsageReport, prices: Prices | null, areOwners: boolean): number | null {
  const { tokens, promptTokens, costUsd, estimate } = report;
  if (costUsd !== undefined) return costUsd;
  if (!estimate || areOwners) return prices && costOf(tokens, prices, promptTokens);
  const counted = estimate.earlier.map((each) => (prices ? costOf(each.tokens, prices, each.promptTokens) : 0));
  // Rounding keeps two equal sums from differing in their last digit.
  return Number(counted.reduce((left, usd) => left - usd, estimate.usd).toFixed(12));
}
