import { type LanguageModelV3, NoSuchModelError, type ProviderV3 } from "@ai-sdk/provider";
import type { Conversations } from "../host/types.ts";
import { type ConversationSettings, hostCallOf } from "./call.ts";
import { contentOf, endOf, partsOf } from "./result.ts";

export interface ThroughlineProvider extends ProviderV3 {
  /** `modelId` is one of Throughline's, such as `claude/claude-sonnet-5-6`. */
  (modelId: string, settings?: ConversationSettings): LanguageModelV3;
  languageModel(modelId: string, settings?: ConversationSettings): LanguageModelV3;
}

/** A provider for the AI SDK on an open Throughline or a running server. `defaults` hold for all its models. */
export function createThroughlineProvider(
  { conversations }: { conversations: Conversations },
  defaults: ConversationSettings = {},
): ThroughlineProvider {
  const languageModel = (modelId: string, settings?: ConversationSettings): LanguageModelV3 =>
    modelOn(conversations, modelId, { ...defaults, ...settings });
  const lacking = (modelType: "embeddingModel" | "imageModel") => (modelId: string) => {
    throw new NoSuchModelError({ modelId, modelType });
  };
  return Object.assign(languageModel, {
    specificationVersion: "v3" as const,
    languageModel,
    embeddingModel: lacking("embeddingModel"),
    imageModel: lacking("imageModel"),
  });
}

function modelOn(conversations: Conversations, modelId: string, settings: ConversationSettings): LanguageModelV3 {
  return {
    specificationVersion: "v3",
    provider: "throughline",
    modelId,
    // With none listed, the SDK fetches every file itself.
    supportedUrls: {},

    async doGenerate(options) {
      const { call, warnings } = hostCallOf(modelId, settings, options);
      const reply = await conversations.stream(call).result;
      return { ...endOf(reply, call.signal), content: reply.message.content.map(contentOf), warnings };
    },

    async doStream(options) {
      const { call, warnings } = hostCallOf(modelId, settings, options);
      const cancelled = new AbortController();
      const signal = AbortSignal.any([cancelled.signal, call.signal ?? cancelled.signal]);
      const parts = partsOf(conversations.stream({ ...call, signal }), warnings, signal);
      const stream = new ReadableStream({
        async pull(controller) {
          const { done, value } = await parts.next();
          if (done) controller.close();
          else controller.enqueue(value);
        },
        cancel: (reason) => cancelled.abort(reason),
      });
      return { stream };
    },
  };
}
