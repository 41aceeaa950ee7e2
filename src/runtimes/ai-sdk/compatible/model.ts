import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import { wrapLanguageModel } from "ai";
import type { ProviderConfig } from "../../../chat/config.ts";
import { repliesSinceOwn, withCacheMarks } from "./cache-marks.ts";
import { ChunkReader } from "./chunks.ts";
import { withOwnReasoning } from "./reasoning.ts";
import { inStandardForm } from "./stream.ts";
import { usageOf } from "./usage.ts";

interface Server extends Pick<ProviderConfig, "dialect" | "server"> {
  /** The package stores a reply's metadata under this key. */
  name: string;
  baseURL: string;
  apiKey: string;
  fetch: typeof globalThis.fetch;
}

/** Gives a model for one request. The package knows only OpenAI's own stream, so each answer is first made into one. */
export function compatibleModel({ dialect, server, fetch, ...settings }: Server, name: string): LanguageModelV3 {
  const reader = new ChunkReader();
  const needsMarks = server === "openrouter" && /claude|^~?anthropic\//i.test(name);
  let foreignReplies = 0;
  const model = createOpenAICompatible({
    ...settings,
    // Mistral reports usage unasked, and refuses a field that it does not know.
    includeUsage: dialect !== "mistral",
    fetch: async (url, init) => inStandardForm(await fetch(url, init), reader),
    transformRequestBody: needsMarks ? (body) => withCacheMarks(body, foreignReplies) : undefined,
    convertUsage: () => usageOf(reader.usage),
    metadataExtractor: {
      extractMetadata: async () => undefined,
      createStreamExtractor: () => ({ processChunk() {}, buildMetadata: () => reader.reasoning.metadata() }),
    },
  }).chatModel(name);
  return wrapLanguageModel({
    model,
    middleware: {
      specificationVersion: "v3",
      transformParams: async ({ params }) => {
        foreignReplies = repliesSinceOwn(params.prompt);
        return { ...params, prompt: dialect === "deepseek" ? params.prompt : params.prompt.map(withOwnReasoning) };
      },
    },
  });
}
