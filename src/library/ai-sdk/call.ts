import type { LanguageModelV3CallOptions, SharedV3Warning } from "@ai-sdk/provider";
import { z } from "zod";
import { withoutUndefined } from "../../base/without-undefined.ts";
import { Thinking } from "../../chat/chat.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { HostCall } from "../host/types.ts";
import { readPrompt } from "./prompt.ts";

/**
 * These settings are for a provider or a model. All but `onApproval` may also be given per call, as
 * `providerOptions.throughline`.
 */
export interface ConversationSettings extends Pick<HostCall, "thinking" | "builtInTools" | "projectId" | "onApproval"> {
  /** Names the conversation, and must be the same on each of its calls. */
  key?: string;
}

type JsonFormat = Extract<LanguageModelV3CallOptions["responseFormat"], { type: "json" }>;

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
  const { prompt, tools = [], toolChoice, responseFormat, providerOptions, abortSignal: signal } = options;
  const { key, ...settings } = {
    ...defaults,
    ...withoutUndefined(parse(ProviderOptions, providerOptions?.throughline ?? {})),
  };
  if (key === undefined) {
    const remedy = "Give the model a `key`, such as your chat's id, or set providerOptions.throughline.key.";
    throw new Problem("invalid", "The call does not say which conversation it belongs to.", remedy);
  }
  const offered = tools.flatMap((tool) => {
    if (tool.type !== "function" || toolChoice?.type === "none") return [];
    return { name: tool.name, description: tool.description, inputSchema: tool.inputSchema };
  });
  const { system, messages } = readPrompt(prompt);
  const call = { ...settings, key, model, system, messages, tools: offered, signal };
  const warnings = unsupportedIn(options).map((feature): SharedV3Warning => ({ type: "unsupported", feature }));
  if (responseFormat?.type !== "json") return { call, warnings };
  const details = "The model is asked for this JSON in the system prompt. Nothing forces it.";
  return {
    call: { ...call, system: [system, requestForJson(responseFormat)].filter(Boolean).join("\n\n") },
    warnings: [...warnings, { type: "compatibility", feature: "responseFormat", details }],
  };
}

function requestForJson({ name, description, schema }: JsonFormat): string {
  const wish = "Give your final answer as JSON alone, with no code fence and no words around it.";
  if (!schema) return wish;
  return `${wish} It must match this schema: ${JSON.stringify({ title: name, description, ...schema })}`;
}

function unsupportedIn(options: LanguageModelV3CallOptions): string[] {
  const { tools = [], toolChoice, headers = {} } = options;
  return [
    ...unsupportedSettings.filter((name) => options[name] !== undefined),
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
