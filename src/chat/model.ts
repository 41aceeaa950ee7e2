import { z } from "zod";
import { Retirement } from "./retirement.ts";

/** US dollars per million tokens. */
const TokenPrices = z.strictObject({
  input: z.number().min(0),
  output: z.number().min(0),
  cacheRead: z.number().min(0),
  cacheWrite: z.number().min(0),
  cacheWrite1h: z
    .number()
    .min(0)
    .optional()
    .meta({ description: "A write to the 1-hour cache. Where absent, it is twice `input`." }),
});

export const Prices = TokenPrices.extend({
  tiers: z
    .array(TokenPrices.extend({ aboveTokens: z.int().positive() }))
    .optional()
    .meta({ description: "A request whose prompt is above `aboveTokens` pays these for all its tokens." }),
  webSearch: z.number().min(0).optional().meta({ description: "US dollars for one search by the provider." }),
});
export type Prices = z.infer<typeof Prices>;

export const Model = z
  .object({
    id: z.string().meta({ description: "`provider/model`." }),
    provider: z.string(),
    name: z.string().meta({ description: "The provider's own name for it." }),
    contextTokens: z.number(),
    vision: z.boolean(),
    unreadableTypes: z
      .array(z.string())
      .optional()
      .meta({ description: "The media types of the attachments of which it gets only the name." }),
    prices: Prices.nullable(),
    thinkingLevels: z
      .array(z.string())
      .optional()
      .meta({ description: "The provider's names for the levels that it takes. Absent where they are not known." }),
    thinkingBudget: z.boolean().optional().meta({ description: "It takes a number of tokens in place of a level." }),
    retiresOn: z
      .string()
      .optional()
      .meta({ description: "The day on which its provider stops, or stopped, serving it." }),
    retirement: Retirement.optional().meta({ description: "It is retired. It can still be chosen, for a gateway." }),
  })
  .meta({ id: "Model" });
export type Model = z.infer<typeof Model>;

export const UnlistedProvider = z
  .object({ provider: z.string(), detail: z.string().meta({ description: "Why it gave no list of models." }) })
  .meta({ id: "UnlistedProvider" });
export type UnlistedProvider = z.infer<typeof UnlistedProvider>;

export interface ModelFacts
  extends Omit<Model, "id" | "provider" | "name" | "unreadableTypes" | "retirement" | "prices"> {
  /** This overrules `retiresOn`. */
  retired?: boolean;
  /** This is the provider's own name for the model that it recommends instead. */
  successor?: string;
}

/** What a provider says of one of its models. */
export interface ListedModel extends Partial<ModelFacts> {
  name: string;
  aliases?: string[];
  prices?: Prices | null;
  /** The server tells a model's window only once it has loaded it. */
  isWindowAssumed?: boolean;
  /** An earlier list held it, and the latest does not. */
  isDropped?: boolean;
}

/** A model's own name may hold slashes, as on OpenRouter, so only the first one divides. */
export function splitModelId(id: string): { provider: string; name: string } {
  const [provider = "", ...name] = id.split("/");
  return { provider, name: name.join("/") };
}

/** A dated snapshot, such as claude-sonnet-4-5-20250929 or gpt-5.5-2026-04-23, has its family's window and prices. */
export function withoutDate(name: string): string {
  return name.replace(/-(\d{8}|\d{4}-\d\d-\d\d)$/, "");
}

/**
 * Finds Anthropic's undated name in any spelling of it, such as `eu.anthropic.claude-opus-4-6-v1:0`,
 * `claude-haiku-4-5@20251001`, `anthropic/claude-sonnet-5.6` or `claude-opus-5-6[1m]`.
 */
export function claudeNameOf(name: string): string | undefined {
  const found = /claude-(?:[a-z]+(?:[-.]\d{1,2}(?!\d))+|(?:\d[-.])+[a-z]+)/.exec(name);
  return found?.[0].replaceAll(".", "-");
}
