import { Refusal } from "./format.ts";
import { isObject } from "./json.ts";

/** The first match wins. The facts are those of the manuals of `@ai-sdk/openai` and `@ai-sdk/google`. */
const REFUSED_EFFORTS: [RegExp, string[]][] = [
  [/^gpt-(5\.6|6-sol|6-luna|6\.1-terra)/, ["minimal"]],
  [/^gpt-6/, ["none", "minimal"]],
  [/^gpt-5(-|$)/, ["none"]],
];

export function checkOpenaiEffort(model: string, reasoning: unknown): void {
  const effort = isObject(reasoning) ? String(reasoning.effort) : "";
  if (!REFUSED_EFFORTS.find(([pattern]) => pattern.test(model))?.[1].includes(effort)) return;
  throw new Refusal(`Unsupported value: '${effort}' is not supported with the '${model}' model.`, {
    code: "unsupported_value",
  });
}

export function checkGeminiThinking(model: string, generationConfig: unknown): void {
  const config = isObject(generationConfig) && generationConfig.thinkingConfig;
  if (!isObject(config)) return;
  if (/^gemini-2/.test(model) && config.thinkingLevel)
    throw new Refusal("Thinking level is not supported for this model.");
  if (!/^gemini-4/.test(model)) return;
  if (config.thinkingBudget !== undefined) throw new Refusal("Thinking budget is not supported for this model.");
  if (config.thinkingLevel === "minimal") throw new Refusal("Thinking level MINIMAL is not supported for this model.");
}
