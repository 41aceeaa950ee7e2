import type { JSONObject } from "@ai-sdk/provider";
import type { Thinking } from "../../chat/chat.ts";
import type { ProviderConfig } from "../../chat/config.ts";
import type { Model } from "../../chat/model.ts";

type Level = Exclude<Thinking, "default">;

/** Each level is sent as the first of its names that the model takes. */
const namesOf: Record<Level, string[]> = {
  off: ["none", "minimal", "low", "medium", "high"],
  low: ["low", "minimal", "medium", "high"],
  medium: ["medium", "high", "low"],
  high: ["high", "xhigh", "max", "medium", "low"],
};

/** Several Gemini models cannot stop thinking, so `off` is the least budget that all of them take. */
const budgets: Record<Level, number> = { off: 512, low: 2048, medium: 8192, high: 24_576 };

/** Gives the provider options that ask a model for a thinking level, in the form that it takes. */
export function thinkingOptionsOf(
  { kind, server, dialect }: Pick<ProviderConfig, "kind" | "server" | "dialect">,
  { thinkingLevels, thinkingBudget }: Model,
  thinking: Thinking,
): JSONObject {
  if (thinking === "default") return {};
  const shows = thinking !== "off";
  if (kind === "google" && thinkingBudget)
    return { thinkingConfig: { thinkingBudget: budgets[thinking], includeThoughts: shows } };

  const levels = thinkingLevels ?? assumedLevels(kind, dialect);
  const level = namesOf[thinking].find((name) => levels.includes(name));
  if (!level) return {};
  if (kind === "google") return { thinkingConfig: { thinkingLevel: level, includeThoughts: shows } };
  if (kind === "openai") return { reasoningEffort: level, ...(shows && { reasoningSummary: "auto" }) };
  return server === "openrouter" ? { reasoning: { effort: level } } : { reasoningEffort: level };
}

function assumedLevels(kind: ProviderConfig["kind"], dialect: ProviderConfig["dialect"]): string[] {
  // The vendors' models differ in what they call no thinking, and some have no such level.
  if (kind !== "openai-compatible") return ["low", "medium", "high"];
  return dialect === "mistral" || dialect === "deepseek" ? [] : ["none", "low", "medium", "high"];
}
