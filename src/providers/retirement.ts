import type { ListedModel } from "../chat/model.ts";
import type { Retirement } from "../chat/retirement.ts";

type Facts = Pick<ListedModel, "retired" | "retiresOn" | "isDropped">;

function hasPassed(day: string | undefined): boolean {
  return day !== undefined && Date.parse(day) <= Date.now();
}

export function isRetired({ retired, retiresOn, isDropped = false }: Facts): boolean {
  return retired ?? (isDropped || hasPassed(retiresOn));
}

export function retirementOf(id: string, { retiresOn, isDropped }: Facts, successor: string | null): Retirement {
  if (hasPassed(retiresOn)) return { detail: `${id} was retired on ${retiresOn}.`, successor };
  return { detail: isDropped ? `${id} is no longer listed by its provider.` : `${id} is retired.`, successor };
}

/** Where the provider names no successor, the first model whose id starts most alike is likeliest to be of its family. */
export function successorAmong(ids: string[], retired: string): string | null {
  const wordsOf = (id: string): string[] => id.split(/[^a-z]+/i);
  const words = wordsOf(retired);
  const shared = (id: string): number => [...wordsOf(id), null].findIndex((word, index) => word !== words[index]);
  return ids.toSorted((a, b) => shared(b) - shared(a))[0] ?? null;
}

/** These are the words of Anthropic, Claude Code, OpenAI, Codex, Google, OpenRouter, Ollama, LM Studio and vLLM. */
const aboutMissingModel = [
  /not_found_error.*\bmodel:|\b404 model:|issue with the selected model/i,
  /model_not_found|\bmodel\b.{0,120}(does not exist|not found|been (deprecated|retired|decommissioned))/i,
  /model is not supported when|models\/\S+ is (not found|no longer available)/i,
  /is not a valid model ID|No endpoints found for|Invalid model identifier/i,
];

export function saysModelIsMissing(words: string): boolean {
  return aboutMissingModel.some((pattern) => pattern.test(words));
}
