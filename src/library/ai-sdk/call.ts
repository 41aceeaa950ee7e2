import type { LanguageModelV3CallOptions, SharedV3Warning } from "@ai-sdk/provider";
import { z } from "zod";
import { Thinking } from "../../chat/chat.ts";
import { given } from "../../chat/given.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { HostCall } from "../host/types.ts";
import { readPrompt } from "./prompt.ts";

/** For a provider or a model. All but `onApproval` may also be given per call, as `providerOptions.throughline`. */
export interface ConversationSettings extends Pick<HostCall, "thinking" | "builtInTools" | "projectId" | "onApproval"> {
  /** Names the conversation, and must be the same on each of its calls. */
  key?: string;
}

const ProviderOptions = z.strictObject({
  key: z.string().optional(),
  thinking: Thinking.optional(),
  builtInTools: z.boolean().optional(),
  projectId: z.string().optional(),
});

/** An agent runtime chooses these itself. */
const unsupportedSettings = [
  "maxOutputTokens",
  "temperature",
  "topP",
  "topK",
  "presencePenalty",
  "frequencyPenalty",
  "stopSequences",
  "seed",
] as const;

export function hostCallOf(
  model: string,
  defaults: ConversationSettings,
  options: LanguageModelV3CallOptions,
): { call: HostCall; warnings: SharedV3Warning[] } {
  const { prompt, tools = [], toolChoice, providerOptions, abortSignal: signal } = options;
  const { key, ...settings } = { ...defaults, ...given(parse(ProviderOptions, providerOptions?.throughline ?? {})) };
  if (key === undefined) {
    const remedy = "Give the model a `key`, such as your chat's id, or set providerOptions.throughline.key.";
    throw new Problem("invalid", "The call does not say which conversation it belongs to.", remedy);
  }
  const offered = tools.flatMap((tool) => {
    if (tool.type !== "function" || toolChoice?.type === "none") return [];
    return { name: tool.name, description: tool.description, inputSchema: tool.inputSchema };
  });
  const call = { ...settings, ...readPrompt(prompt), key, model, tools: offered, signal };
  return { call, warnings: unsupportedIn(options).map((feature) => ({ type: "unsupported", feature })) };
}

function unsupportedIn(options: LanguageModelV3CallOptions): string[] {
  const { tools = [], toolChoice, responseFormat, headers = {} } = options;
  return [
    ...unsupportedSettings.filter((name) => options[name] !== undefined),
    ...(responseFormat?.type === "json" ? ["responseFormat"] : []),
    ...(toolChoice?.type === "required" || toolChoice?.type === "tool" ? ["toolChoice"] : []),
    // The SDK adds a user agent to every call.
    ...(Object.keys(headers).some((name) => name !== "user-agent") ? ["headers"] : []),
    ...tools.flatMap((tool) => {
      if (tool.type !== "function") return `provider tool ${tool.id}`;
      return [...(tool.strict ? ["strict"] : []), ...(tool.inputExamples ? ["inputExamples"] : [])].map(
        (setting) => `${setting} of the tool ${tool.name}`,
      );
    }),
  ];
}
