import type { ModelFacts, Prices } from "./model.ts";

function claude(contextTokens: number, input: number, cacheRead: number): ModelFacts {
  return { contextTokens, vision: true, prices: { input, output: input * 5, cacheRead, cacheWrite: input * 1.25 } };
}

function other(contextTokens: number, prices: Omit<Prices, "cacheWrite">, writeFactor = 1): ModelFacts {
  return { contextTokens, vision: true, prices: { ...prices, cacheWrite: prices.input * writeFactor } };
}

/** These leave out the levels above `high`, which a chat cannot ask for. */
const alwaysThinks = ["low", "medium", "high"];
const mayNotThink = ["none", ...alwaysThinks];

function gpt(prices: Omit<Prices, "cacheWrite">, thinkingLevels: string[]): ModelFacts {
  return { ...other(272_000, prices, 1.25), thinkingLevels };
}

function gemini(prices: Omit<Prices, "cacheWrite">): ModelFacts {
  return { ...other(1_048_576, prices), thinkingLevels: alwaysThinks };
}

function olderGemini(prices: Omit<Prices, "cacheWrite">): ModelFacts {
  return { ...other(1_048_576, prices), thinkingBudget: true };
}

function retired(retiresOn: string, successor: string): Partial<ModelFacts> {
  return { retiresOn, successor };
}

/**
 * The models of each kind of provider, the first being its default. The provider's own list overrides these facts, and
 * config.json overrides both. A retired model stays, since a gateway may still serve it.
 */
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
  "claude/claude-sonnet-4-5": { ...claude(200_000, 3, 0.3), ...retired("2026-11-30", "claude-sonnet-5-6") },
  "claude/claude-haiku-4-5": claude(200_000, 1, 0.1),
  // Some of OpenAI's models have a larger window, at twice the price.
  "openai/gpt-6.2-sol": gpt({ input: 2, output: 10, cacheRead: 0.1 }, alwaysThinks),
  "openai/gpt-6.1-sol": gpt({ input: 2, output: 10, cacheRead: 0.1 }, alwaysThinks),
  "openai/gpt-6.1-terra": gpt({ input: 1, output: 5, cacheRead: 0.05 }, mayNotThink),
  "openai/gpt-6-astra": gpt({ input: 10, output: 50, cacheRead: 1 }, alwaysThinks),
  "openai/gpt-6-luna": gpt({ input: 0.1, output: 0.5, cacheRead: 0.01 }, mayNotThink),
  "openai/gpt-5": {
    ...other(272_000, { input: 1.25, output: 10, cacheRead: 0.125 }),
    thinkingLevels: ["minimal", ...alwaysThinks],
    ...retired("2026-12-11", "gpt-6.2-sol"),
  },
  "openai/gpt-5-mini": {
    ...other(272_000, { input: 0.25, output: 2, cacheRead: 0.025 }),
    thinkingLevels: ["minimal", ...alwaysThinks],
    ...retired("2026-12-11", "gpt-6.1-terra"),
  },
  "google/gemini-4-hydrogen": gemini({ input: 1.5, output: 7.5, cacheRead: 0.075 }),
  "google/gemini-4-neon": gemini({ input: 3, output: 15, cacheRead: 0.15 }),
  "google/gemini-4-carbon": gemini({ input: 4, output: 20, cacheRead: 0.2 }),
  "google/gemini-4-argon": gemini({ input: 4, output: 20, cacheRead: 0.2 }),
  // This is its price from 1 January 2027. Until then it costs half.
  "google/gemini-3.8-flash": gemini({ input: 1.5, output: 7.5, cacheRead: 0.15 }),
  "google/gemini-3.5-flash-lite": gemini({ input: 0.3, output: 2.5, cacheRead: 0.03 }),
  "google/gemini-2.5-flash-lite": olderGemini({ input: 0.1, output: 0.4, cacheRead: 0.01 }),
  "google/gemini-2.5-pro": {
    ...olderGemini({ input: 1.25, output: 10, cacheRead: 0.125 }),
    ...retired("2026-12-01", "gemini-3.8-flash"),
  },
  "google/gemini-2.5-flash": {
    ...olderGemini({ input: 0.3, output: 2.5, cacheRead: 0.03 }),
    ...retired("2026-12-01", "gemini-3.5-flash-lite"),
  },
  "codex/gpt-6.2-sol": other(272_000, { input: 2, output: 10, cacheRead: 0.1 }, 1.25),
  "codex/gpt-6.3-astra": { contextTokens: 272_000, vision: true, prices: null },
  "codex/gpt-6.1-sol": other(272_000, { input: 2, output: 10, cacheRead: 0.1 }, 1.25),
  "codex/gpt-6.1-terra": other(272_000, { input: 1, output: 5, cacheRead: 0.05 }, 1.25),
  "codex/gpt-6-luna": other(272_000, { input: 0.1, output: 0.5, cacheRead: 0.01 }, 1.25),
  "codex/gpt-5.5": other(272_000, { input: 5, output: 30, cacheRead: 0.5 }),
};

/** What the self-driving cap charges for a model with no known price. They are those of a dear model. */
export const assumedPrices: Prices = { input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25 };

/** These facts are assumed of a model that nothing describes. */
export const unknownModel: ModelFacts = { contextTokens: 128_000, vision: false, prices: null };
