import type { LanguageModelV3, LanguageModelV3CallOptions, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Thinking } from "../../chat/chat.ts";
import type { ProviderConfig } from "../../chat/config.ts";
import type { Keys } from "../../text/keys.ts";
import { blankRequest } from "../request-blanking.ts";
import type { RequestFiles } from "./request-files.ts";

export interface Provider extends Pick<ProviderConfig, "baseUrl" | "dialect"> {
  kind: Exclude<ProviderConfig["kind"], "codex">;
  name: string;
  apiKey?: string;
  /** These keys are blanked in every request. */
  keys?: Keys;
}

/** The compatible package stores a reply's metadata under this key. */
export const compatibleName = "compatible";

/** A URL and a key are always passed, since a package that is given none takes them from `process.env`. */
export async function languageModelOf(
  provider: Provider,
  name: string,
  files?: RequestFiles,
): Promise<LanguageModelV3> {
  const { baseUrl, apiKey = "", keys } = provider;
  const fetch: typeof globalThis.fetch = (url, init) => {
    if (typeof init?.body !== "string") return globalThis.fetch(url, init);
    const body = keys ? blankRequest(init.body, keys) : init.body;
    return globalThis.fetch(url, { ...init, body: files?.insertInto(body) ?? body });
  };
  switch (provider.kind) {
    case "openai": {
      const { createOpenAI } = await import("@ai-sdk/openai");
      return createOpenAI({ baseURL: baseUrl ?? "https://api.openai.com/v1", apiKey, fetch }).responses(name);
    }
    case "google": {
      const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
      const baseURL = baseUrl ?? "https://generativelanguage.googleapis.com/v1beta";
      return createGoogleGenerativeAI({ baseURL, apiKey, fetch }).languageModel(name);
    }
    case "openai-compatible": {
      if (!baseUrl) throw new Error("It has no baseUrl in config.json.");
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      // Mistral reports usage unasked, and refuses a field that it does not know.
      const includeUsage = provider.dialect !== "mistral";
      return createOpenAICompatible({ name: compatibleName, baseURL: baseUrl, apiKey, includeUsage, fetch }).chatModel(
        name,
      );
    }
  }
}

export type Request = Pick<LanguageModelV3CallOptions, "prompt" | "tools"> & { files?: RequestFiles };

export function callOptionsOf(provider: Provider, request: Request, thinking: Thinking): LanguageModelV3CallOptions {
  // Unless told otherwise, OpenAI holds a model to a strict form of each schema, in which no argument is optional.
  const tools = provider.kind === "openai" ? request.tools?.map((tool) => ({ ...tool, strict: false })) : request.tools;
  return { prompt: request.prompt, tools, providerOptions: providerOptionsOf(provider, thinking) };
}

/** Several Gemini models cannot stop thinking, so `off` is the least budget that all of them take. */
const thinkingBudgets = { off: 512, low: 2048, medium: 8192, high: 24_576 };

function providerOptionsOf({ kind, dialect }: Provider, thinking: Thinking): SharedV3ProviderOptions {
  if (kind === "openai") {
    // With nothing stored, reasoning comes back encrypted, and the log stays the only copy of the chat.
    if (thinking === "default") return { openai: { store: false } };
    // Models differ in what they call no reasoning, and some have no such level.
    if (thinking === "off") return { openai: { store: false, reasoningEffort: "low" } };
    return { openai: { store: false, reasoningEffort: thinking, reasoningSummary: "auto" } };
  }
  if (thinking === "default") return {};
  if (kind === "google") {
    const thinkingConfig = { thinkingBudget: thinkingBudgets[thinking], includeThoughts: thinking !== "off" };
    return { google: { thinkingConfig } };
  }
  if (dialect === "mistral" || dialect === "deepseek") return {};
  return { [compatibleName]: { reasoningEffort: thinking === "off" ? "none" : thinking } };
}
