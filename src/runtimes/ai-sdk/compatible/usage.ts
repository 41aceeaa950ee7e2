import type { LanguageModelV3Usage } from "@ai-sdk/provider";
import { z } from "zod";

const amount = z.number().nonnegative().optional().catch(undefined);

export const Usage = z.object({
  prompt_tokens: amount,
  completion_tokens: amount,
  total_tokens: amount,
  prompt_tokens_details: z.object({ cached_tokens: amount, cache_write_tokens: amount }).optional().catch(undefined),
  /** DeepSeek and Moonshot have names of their own for what was read from the cache. */
  prompt_cache_hit_tokens: amount,
  cached_tokens: amount,
  cost: amount,
  is_byok: z.boolean().optional().catch(undefined),
  cost_details: z.object({ upstream_inference_cost: amount }).optional().catch(undefined),
});
export type Usage = z.infer<typeof Usage>;

export function usageOf(usage: Usage = {}): LanguageModelV3Usage {
  const { prompt_tokens: total, prompt_tokens_details: details, cost } = usage;
  const cacheRead = details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens;
  // Some servers count reasoning in the total alone.
  const output = Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - (total ?? 0));
  // With the user's own key at the upstream, `cost` is only OpenRouter's fee. Otherwise it includes the upstream's.
  const upstream = usage.is_byok ? (usage.cost_details?.upstream_inference_cost ?? 0) : 0;
  return {
    inputTokens: { total, noCache: undefined, cacheRead, cacheWrite: details?.cache_write_tokens },
    outputTokens: { total: output, text: undefined, reasoning: undefined },
    raw: { costUsd: cost === undefined ? undefined : cost + upstream },
  };
}
