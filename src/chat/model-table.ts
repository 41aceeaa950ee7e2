import type { ModelFacts, Prices } from "./model.ts";

function withVision(contextTokens: number): ModelFacts {
  return { contextTokens, vision: true };
}

/** These leave out the levels above `high`, which a chat cannot ask for. */
const alwaysThinks = ["low", "medium", "high"];
const mayNotThink = ["none", ...alwaysThinks];

function gpt(thinkingLevels: string[]): ModelFacts {
  return { ...withVision(272_000), thinkingLevels };
}

const gemini: ModelFacts = { ...withVision(1_048_576), thinkingLevels: alwaysThinks };
const olderGemini: ModelFacts = { ...withVision(1_048_576), thinkingBudget: true };

function retired(retiresOn: string, successor: string): Partial<ModelFacts> {
  return { retiresOn, successor };
}

/**
 * The models of each kind of provider, the first being its default. The provider's own list overrides these facts, and
 * config.json overrides both. A retired model stays, since a gateway may still serve it. Prices are in
 * src/providers/list-prices.ts.
 */
export const modelTable: Record<string, ModelFacts> = {
  "claude/claude-sonnet-5-6": withVision(1_000_000),
  "claude/claude-opus-5-6": withVision(1_000_000),
  "claude/claude-fable-5-2": withVision(1_000_000),
  "claude/claude-haiku-5-5": withVision(1_000_000),
  "claude/claude-sonnet-5-5": withVision(1_000_000),
  "claude/claude-opus-5-5": withVision(1_000_000),
  "claude/claude-fable-5-1": withVision(1_000_000),
  "claude/claude-sonnet-5": withVision(1_000_000),
  "claude/claude-opus-5": withVision(1_000_000),
  "claude/claude-opus-4-8": withVision(1_000_000),
  "claude/claude-opus-4-7": withVision(1_000_000),
  "claude/claude-opus-4-6": withVision(200_000),
  "claude/claude-sonnet-4-6": withVision(200_000),
  "claude/claude-opus-4-5": withVision(200_000),
  "claude/claude-sonnet-4-5": { ...withVision(200_000), ...retired("2026-11-30", "claude-sonnet-5-6") },
  "claude/claude-haiku-4-5": withVision(200_000),
  // Some of OpenAI's models have a larger window, at twice the price.
  "openai/gpt-6.2-sol": gpt(alwaysThinks),
  "openai/gpt-6.1-sol": gpt(alwaysThinks),
  "openai/gpt-6.1-terra": gpt(mayNotThink),
  "openai/gpt-6-astra": gpt(alwaysThinks),
  "openai/gpt-6-luna": gpt(mayNotThink),
  "openai/gpt-5": { ...gpt(["minimal", ...alwaysThinks]), ...retired("2026-12-11", "gpt-6.2-sol") },
  "openai/gpt-5-mini": { ...gpt(["minimal", ...alwaysThinks]), ...retired("2026-12-11", "gpt-6.1-terra") },
  "google/gemini-4-hydrogen": gemini,
  "google/gemini-4-neon": gemini,
  "google/gemini-4-carbon": gemini,
  "google/gemini-4-argon": gemini,
  "google/gemini-3.8-flash": gemini,
  "google/gemini-3.5-flash-lite": gemini,
  "google/gemini-2.5-flash-lite": olderGemini,
  "google/gemini-2.5-pro": { ...olderGemini, ...retired("2026-12-01", "gemini-3.8-flash") },
  "google/gemini-2.5-flash": { ...olderGemini, ...retired("2026-12-01", "gemini-3.5-flash-lite") },
  "codex/gpt-6.2-sol": withVision(272_000),
  "codex/gpt-6.3-astra": withVision(272_000),
  "codex/gpt-6.1-sol": withVision(272_000),
  "codex/gpt-6.1-terra": withVision(272_000),
  "codex/gpt-6-luna": withVision(272_000),
  "codex/gpt-5.5": withVision(272_000),
};

/** What the self-driving cap charges for a model with no known price. They are those of a dear model. */
export const assumedPrices: Prices = { input: 5, output: 25, cacheRead: 0.5, cacheWrite: 6.25 };

/** These facts are assumed of a model that nothing describes. */
export const unknownModel: ModelFacts = { contextTokens: 128_000, vision: false };
