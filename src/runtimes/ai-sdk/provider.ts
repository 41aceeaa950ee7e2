import type { LanguageModelV3, LanguageModelV3CallOptions, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Thinking } from "../../chat/chat.ts";
import type { ProviderConfig } from "../../chat/config.ts";
import type { Model } from "../../chat/model.ts";
import type { Keys } from "../../text/keys.ts";
import { redactRequest } from "../request-redaction.ts";
import type { RequestFiles } from "./request-files.ts";
import { thinkingOptionsOf } from "./thinking.ts";

export interface Provider extends Pick<ProviderConfig, "baseUrl" | "dialect" | "server"> {
  kind: Exclude<ProviderConfig["kind"], "codex">;
  name: string;
  apiKey?: string;
  /** These keys are redacted in every request. */
  keys?: Keys;
  fetch?: typeof fetch;
  /** Gives the window that the server has loaded a model with, or undefined where it does not load models. */
  loadedWindow?(name: string, signal: AbortSignal): Promise<LoadedWindow | undefined>;
}

export interface LoadedWindow {
  tokens: number;
  /** The server drops what does not fit, and says nothing. */
  truncates: boolean;
  /** This says how to make the window larger. */
  remedy: string;
}

export const vendorUrls = {
  openai: "https://api.openai.com/v1",
  google: "https://generativelanguage.googleapis.com/v1beta",
};

/** The compatible package stores a reply's metadata under this key. */
export const compatibleName = "compatible";

/** A URL and a key are always passed, since a package that is given none takes them from `process.env`. */
export async function languageModelOf(
  provider: Provider,
  name: string,
  files?: RequestFiles,
): Promise<LanguageModelV3> {
  const { baseUrl, apiKey = "", keys, fetch: send = globalThis.fetch } = provider;
  const fetch: typeof globalThis.fetch = (url, init) => {
    if (typeof init?.body !== "string") return send(url, init);
    const body = keys ? redactRequest(init.body, keys) : init.body;
    return send(url, { ...init, body: files?.insertInto(body) ?? body });
  };
  switch (provider.kind) {
    case "openai": {
      const { createOpenAI } = await import("@ai-sdk/openai");
      return createOpenAI({ baseURL: baseUrl ?? vendorUrls.openai, apiKey, fetch }).responses(name);
    }
    case "google": {
      const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
      const baseURL = baseUrl ?? vendorUrls.google;
      return createGoogleGenerativeAI({ baseURL, apiKey, fetch }).languageModel(name);
    }
    case "openai-compatible": {
      if (!baseUrl) throw new Error("It has no baseUrl in config.json.");
      const { compatibleModel } = await import("./compatible/model.ts");
      const { dialect, server } = provider;
      return compatibleModel({ name: compatibleName, baseURL: baseUrl, apiKey, dialect, server, fetch }, name);
    }
  }
}

export type Request = Pick<LanguageModelV3CallOptions, "prompt" | "tools" | "maxOutputTokens"> & {
  files?: RequestFiles;
  /** The request only renews the cache, which OpenAI then does with no reply. */
  isRefresh?: boolean;
};

export function callOptionsOf(
  provider: Provider,
  model: Model,
  request: Request,
  thinking: Thinking,
): LanguageModelV3CallOptions {
  const { prompt, maxOutputTokens } = request;
  // Unless told otherwise, OpenAI holds a model to a strict form of each schema, in which no argument is optional.
  const tools = provider.kind === "openai" ? request.tools?.map((tool) => ({ ...tool, strict: false })) : request.tools;
  const providerOptions = providerOptionsOf(provider, model, thinking);
  if (request.isRefresh && providerOptions.openai) providerOptions.openai.promptCacheOptions = { prewarm: true };
  return { prompt, tools, maxOutputTokens, providerOptions };
}

function providerOptionsOf(provider: Provider, model: Model, thinking: Thinking): SharedV3ProviderOptions {
  const options = thinkingOptionsOf(provider, model, thinking);
  // With nothing stored, reasoning comes back encrypted, and the log stays the only copy of the chat.
  if (provider.kind === "openai") return { openai: { store: false, ...options } };
  return { [provider.kind === "google" ? "google" : compatibleName]: options };
}
