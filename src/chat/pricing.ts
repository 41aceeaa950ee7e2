import type { Prices } from "./model.ts";
import type { TokenCounts } from "./turn.ts";

/** US dollars per million tokens, for a request of a given size. */
export type Rates = Required<Omit<Prices, "tiers" | "webSearch">>;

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
