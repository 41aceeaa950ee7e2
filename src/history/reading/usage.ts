import { promptTokensOf } from "../../chat/pricing.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import type { SourceUsage } from "./transcript.ts";

/** Each record of a reply repeats its usage so far, so only the growth counts. That is added to `counted`. */
export function countMore(counted: TokenCounts, soFar: TokenCounts): Pick<SourceUsage, "tokens" | "contextTokens"> {
  const tokens = { ...soFar };
  for (const field of Object.keys(tokens) as (keyof TokenCounts)[]) {
    const before = counted[field] ?? 0;
    counted[field] = Math.max(before, soFar[field] ?? 0);
    tokens[field] = counted[field] - before;
  }
  return { tokens, contextTokens: promptTokensOf(counted) };
}
