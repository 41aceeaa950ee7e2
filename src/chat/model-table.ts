import type { Model, Prices } from "./model.ts";

export type ModelFacts = Pick<Model, "contextTokens" | "vision" | "prices">;

function claude(contextTokens: number, input: number, cacheRead: number): ModelFacts {
  return { contextTokens, vision: true, prices: { input, output: input * 5, cacheRead, cacheWrite: input * 1.25 } };
}

function other(contextTokens: number, prices: Omit<Prices, "cacheWrite">, writeFactor = 1): ModelFacts {
  return { contextTokens, vision: true, prices: { ...prices, cacheWrite: prices.input * writeFactor } };
}

/** Windows and list prices, the first of each provider being its default. `models` in config.json overrides them. */
export const modelTable: Record<string, ModelFacts> = {
  "claude/claude-sonnet-5-6": claude(1_000_000, 2, 0.1),
  "claude/claude-opus-5-6": claude(1_000_000, 4, 0.2),
  "claude/claude-fable-5-2": claude(1_000_000, 8, 0.2),
  "claude/claude-haiku-5-5": claude(1_000_000, 0.1, 0.01),
  "claude/claude-sonnet-5-5": claude(1_000_000, 2, 0.2),
  "claude/claude-opus-5-5": claude(1_000_000, 4, 0.2),
  "claude/claude-fable-5-1": claude(1_000_000, 10, 0.25),
  "claude/claude-sonnet-5": claude(1_000_000, 2, 0.2),
  "claude/claude-opus-5": claude(1_000_000, 5, 0.5),
  "claude/claude-opus-4-8": claude(1_000_000, 5, 0.5),
  "claude/claude-opus-4-7": claude(1_000_000, 5, 0.5),
  "claude/claude-opus-4-6": claude(200_000, 5, 0.5),
  "claude/claude-sonnet-4-6": claude(200_000, 3, 0.3),
  "claude/claude-opus-4-5": claude(200_000, 5, 0.5),
  "claude/claude-sonnet-4-5": claude(200_000, 3, 0.3),
  "claude/claude-haiku-4-5": claude(200_000, 1, 0.1),
  "openai/gpt-5": other(272_000, { input: 1.25, output: 10, cacheRead: 0.125 }),
  "openai/gpt-5-mini": other(272_000, { input: 0.25, output: 2, cacheRead: 0.025 }),
  "google/gemini-2.5-pro": other(1_048_576, { input: 1.25, output: 10, cacheRead: 0.125 }),
  "google/gemini-2.5-flash": other(1_048_576, { input: 0.3, output: 2.5, cacheRead: 0.03 }),
  // Some have a larger window, at twice the price.
  "codex/gpt-6.2-sol": other(272_000, { input: 2, output: 10, cacheRead: 0.1 }, 1.25),
  "codex/gpt-6.3-astra": { contextTokens: 272_000, vision: true, prices: null },
  "codex/gpt-6.1-sol": other(272_000, { input: 2, output: 10, cacheRead: 0.1 }, 1.25),
  "codex/gpt-6.1-terra": other(272_000, { input: 1, output: 5, cacheRead: 0.05 }, 1.25),
  "codex/gpt-6-luna": other(272_000, { input: 0.1, output: 0.5, cacheRead: 0.01 }, 1.25),
  "codex/gpt-5.5": other(272_000, { input: 5, output: 30, cacheRead: 0.5 }),
};

/** What the self-driving cap charges for a model with no known price. They are those of a dear model. */
export const assumedPrices: Prices = { input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25 };

/** Assumed of a model that neither the table nor the configuration describes. */
export const unknownModel: ModelFacts = { contextTokens: 128_000, vision: false, prices: null };
