import { limits } from "./limits.ts";
import type { Prices } from "./model.ts";
import { costOf, promptTokensOf } from "./pricing.ts";
import type { TokenCounts } from "./turn.ts";

/**
 * Says when compacting before a cold request has paid for itself, or gives null where that takes too long. The summary
 * mostly reads the whole history uncached too, and then the gain lies in the requests after it, which read less.
 */
export function compactionGain(
  cold: TokenCounts,
  summarising: TokenCounts,
  keptTokens: number,
  prices: Prices,
): { costUsd: number; paysOffAfter: number } | null {
  const none = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };
  const { summaryTokens } = limits;
  const [before, after] = [promptTokensOf(cold), keptTokens + summaryTokens];
  const rewrite = { ...none, cacheWriteTokens: after, cacheWrite1hTokens: cold.cacheWrite1hTokens ? after : 0 };
  const costUsd = costOf({ ...summarising, outputTokens: summaryTokens }, prices) + costOf(rewrite, prices);
  const readUsd = (cacheReadTokens: number): number => costOf({ ...none, cacheReadTokens }, prices);
  const gainUsd = readUsd(before) - readUsd(after);
  const paysOffAfter = Math.max(0, Math.ceil((costUsd - costOf(cold, prices)) / gainUsd));
  return gainUsd > 0 && paysOffAfter <= limits.compactionRequests ? { costUsd, paysOffAfter } : null;
}
