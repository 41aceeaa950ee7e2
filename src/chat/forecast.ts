import { z } from "zod";
import { limits } from "./limits.ts";
import { Continuity } from "./turn.ts";

export const ForecastRequest = z.object({
  models: z
    .array(z.string())
    .max(limits.forecastModels, `A forecast takes at most ${limits.forecastModels} models`)
    .optional()
    .meta({ description: "By default, the model that the prompt would go to." }),
  promptBytes: z.int().min(0).optional().meta({ description: "The size of the prompt's text, in UTF-8." }),
  files: z
    .array(z.string())
    .max(limits.filesPerPrompt, `A prompt takes at most ${limits.filesPerPrompt} files`)
    .optional()
    .meta({ description: "The hashes of its attachments." }),
});
export type ForecastRequest = z.infer<typeof ForecastRequest>;

export const Forecast = z
  .object({
    model: z.string(),
    account: z.string().nullable(),
    contextTokens: z.number().meta({ description: "The whole request: system prompt, tools, history and prompt." }),
    cacheReadTokens: z.number(),
    uncachedTokens: z.number(),
    costUsd: z.number().nullable().meta({ description: "The input of that request. Null where a price is unknown." }),
    coldCostUsd: z.number().nullable().meta({ description: "The same, once nothing is cached." }),
    isOnPlan: z.boolean().meta({ description: "A plan would cover it, so the costs are not billed." }),
    cacheMiss: Continuity.shape.cacheMiss,
    cachedUntil: z
      .string()
      .nullable()
      .meta({ description: "Null where the history is not cached, or the provider states no lifetime." }),
    fits: z.boolean().meta({ description: "False where the history must first be summarised for this model." }),
    compaction: z
      .object({
        costUsd: z.number().meta({ description: "The summary and the request after it." }),
        paysOffAfter: z.number().meta({ description: "After this many further requests it has been the cheaper way." }),
      })
      .nullable()
      .meta({ description: "Set where the history is not cached, and sending `/compact` first soon pays." }),
  })
  .meta({ id: "Forecast", description: "What the first request of the next turn is expected to read and cost." });
export type Forecast = z.infer<typeof Forecast>;
