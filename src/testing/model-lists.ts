import { limitsOf } from "./models.ts";
import type { ListedModel, ScriptedModels } from "./types.ts";

// These are the lists of the hosted APIs, and of the servers that answer in OpenAI's shape.

/** Anthropic and Google may give fewer models than were asked for, so a client has to follow the pages. */
const PAGE_SIZE = 100;

export const largestWindow = (model: ListedModel): number => model.contextTokens ?? limitsOf(model.id).contextTokens;

export function anthropicList(models: ListedModel[], afterId: string | null): object {
  const start = models.findIndex(({ id }) => id === afterId) + 1;
  const page = models.slice(start, start + PAGE_SIZE);
  const data = page.map((model) => ({
    type: "model",
    id: model.id,
    display_name: model.id,
    created_at: "1970-01-01T00:00:00Z",
    max_input_tokens: largestWindow(model),
    capabilities: { image_input: { supported: model.vision ?? true } },
    lifecycle: model.retiresOn ? (Date.parse(model.retiresOn) < Date.now() ? "retired" : "deprecated") : "active",
    retires_at: model.retiresOn ? `${model.retiresOn}T00:00:00Z` : null,
  }));
  const has_more = start + PAGE_SIZE < models.length;
  return { data, has_more, first_id: page[0]?.id ?? null, last_id: page.at(-1)?.id ?? null };
}

export function geminiList(models: ListedModel[], pageToken: string | null): object {
  const start = Number(pageToken ?? 0);
  return {
    models: models.slice(start, start + PAGE_SIZE).map((model) => ({
      name: `models/${model.id}`,
      inputTokenLimit: largestWindow(model),
      // The models that make speech and images are called by the same method as those that chat.
      supportedGenerationMethods: model.type === "embedding" ? ["embedContent"] : ["generateContent", "countTokens"],
      thinking: model.thinking ? true : undefined,
    })),
    nextPageToken: start + PAGE_SIZE < models.length ? String(start + PAGE_SIZE) : undefined,
  };
}

export function compatibleList({ server = "openai", list }: ScriptedModels): object {
  if (server === "openrouter") return { data: list.map(openRouterModel) };
  const data = list.map((model) => ({
    id: model.id,
    object: "model",
    created: 0,
    ...{
      openai: { owned_by: "system", shutdown_date: model.retiresOn ?? null },
      vllm: { owned_by: "vllm", max_model_len: largestWindow(model) },
      ollama: { owned_by: "library" },
      lmstudio: { owned_by: "organization_owner" },
      llamacpp: { owned_by: "llamacpp", meta: { n_ctx_train: largestWindow(model) } },
    }[server],
  }));
  return { object: "list", data };
}

function openRouterModel(model: ListedModel): object {
  const perToken = (perMillion = 0): string => (perMillion < 0 ? "-1" : (perMillion / 1e6).toFixed(12));
  const { input, output, cacheRead } = model.prices ?? {};
  return {
    id: model.id,
    context_length: largestWindow(model),
    architecture: {
      input_modalities: model.vision ? ["text", "image"] : ["text"],
      output_modalities: [
        { chat: "text", embedding: "embeddings", speech: "audio", image: "image" }[model.type ?? "chat"],
      ],
    },
    pricing: {
      prompt: perToken(input),
      completion: perToken(output),
      input_cache_read: cacheRead === undefined ? undefined : perToken(cacheRead),
    },
    supported_parameters: ["max_tokens", ...(model.type ? [] : ["tools"]), ...(model.thinking ? ["reasoning"] : [])],
    reasoning: model.thinking && {
      mandatory: model.thinking === "always",
      supported_efforts: ["high", "medium", "low"],
    },
    expiration_date: model.retiresOn ?? null,
  };
}
