import { z } from "zod";
import type { TokenCounts } from "./turn.ts";

/** US dollars per million tokens. */
export const Prices = z.strictObject({
  input: z.number().min(0),
  output: z.number().min(0),
  cacheRead: z.number().min(0),
  cacheWrite: z.number().min(0),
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
  })
  .meta({ id: "Model" });
export type Model = z.infer<typeof Model>;

/** A model's own name may hold slashes, as on OpenRouter, so only the first one divides. */
export function splitModelId(id: string): { provider: string; name: string } {
  const [provider = "", ...name] = id.split("/");
  return { provider, name: name.join("/") };
}

export function costOf(tokens: TokenCounts, prices: Prices): number {
  const perMillion =
    tokens.inputTokens * prices.input +
    tokens.outputTokens * prices.output +
    tokens.cacheReadTokens * prices.cacheRead +
    tokens.cacheWriteTokens * prices.cacheWrite;
  return perMillion / 1e6;
}

/** A dated snapshot, such as claude-sonnet-4-5-20250929, has its family's window and prices. */
export function withoutDate(name: string): string {
  return name.replace(/-\d{8}$/, "");
}
