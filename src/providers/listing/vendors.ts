import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import type { ListedModel, Prices } from "../../chat/model.ts";
import { modelTable } from "../../chat/model-table.ts";
import { Day, type Endpoint, fact, itemsOf, ModelName, notAList, requestJson, Tokens, Words } from "./endpoint.ts";

/** OpenAI, Google and plain servers list such models beside those that chat, and only their names tell them apart. */
const cannotChat =
  /embed|rerank|moderation|(^|[^a-z])(tts|whisper|transcribe|speech|audio|realtime|live|image|imagen|dall-e|sora|veo|lyria|nano-banana|davinci|babbage)([^a-z]|$)|turbo-instruct/i;

async function allPages(
  readPage: (cursor: string | undefined) => Promise<{ models: ListedModel[]; next?: string } | null>,
): Promise<ListedModel[]> {
  const models: ListedModel[] = [];
  let cursor: string | undefined;
  for (let pages = 0; pages < limits.modelListPages; pages++) {
    const page = await readPage(cursor);
    if (!page) throw notAList();
    models.push(...page.models.slice(0, limits.listedModels));
    if (!page.next) return models;
    cursor = encodeURIComponent(page.next);
  }
  throw notAList();
}

const Supported = fact(z.object({ supported: z.boolean() }));

const AnthropicPage = z.object({
  data: itemsOf(
    z.object({
      id: ModelName,
      max_input_tokens: Tokens,
      capabilities: fact(z.object({ image_input: Supported })),
      lifecycle: fact(z.string()),
      retires_at: Day,
    }),
  ),
  has_more: fact(z.boolean()),
  last_id: fact(z.string()),
});

export function listAnthropic(server: Endpoint): Promise<ListedModel[]> {
  const endpoint = { ...server, headers: { "x-api-key": server.apiKey ?? "", "anthropic-version": "2023-06-01" } };
  return allPages(async (cursor) => {
    const path = `/v1/models?limit=1000${cursor ? `&after_id=${cursor}` : ""}`;
    const page = await requestJson(endpoint, path, AnthropicPage);
    if (!page) return null;
    const models = page.data.map((model) => ({
      name: model.id,
      contextTokens: model.max_input_tokens,
      vision: model.capabilities?.image_input?.supported,
      retiresOn: model.retires_at,
      // A date that has passed only means that the retirement is overdue.
      retired: model.lifecycle === undefined ? undefined : model.lifecycle === "retired",
    }));
    return { models, next: page.has_more ? page.last_id : undefined };
  });
}

const GooglePage = z.object({
  models: itemsOf(
    z.object({
      name: ModelName,
      inputTokenLimit: Tokens,
      supportedGenerationMethods: Words,
      thinking: fact(z.boolean()),
    }),
  ),
  nextPageToken: fact(z.string()),
});

export function listGoogle(server: Endpoint): Promise<ListedModel[]> {
  const endpoint = { ...server, headers: { "x-goog-api-key": server.apiKey ?? "" } };
  return allPages(async (cursor) => {
    const path = `/models?pageSize=1000${cursor ? `&pageToken=${cursor}` : ""}`;
    const page = await requestJson(endpoint, path, GooglePage);
    if (!page) return null;
    // Google leaves a false value out, and a gateway may leave out every one.
    const tellsOfThinking = page.models.some(({ thinking }) => thinking !== undefined);
    const models = page.models
      .filter((it) => (it.supportedGenerationMethods?.includes("generateContent") ?? true) && !cannotChat.test(it.name))
      .map((model) => ({
        name: model.name.replace(/^models\//, ""),
        contextTokens: model.inputTokenLimit,
        // The list does not say so, but every Gemini model reads images.
        vision: model.name.startsWith("models/gemini-") || undefined,
        thinkingLevels: tellsOfThinking && !model.thinking ? [] : undefined,
      }));
    return { models, next: page.nextPageToken };
  });
}

/** OpenRouter gives dollars per token, as text. A router, whose price varies, gives -1. */
const Price = fact(
  z
    .string()
    .min(1)
    .transform((perToken) => Number((Number(perToken) * 1e6).toPrecision(12)))
    .pipe(z.number().min(0)),
);

/** OpenAI's shape, with what OpenRouter, vLLM, llama.cpp, Groq, Together AI and Mistral add to it. */
const CompatibleModel = z.object({
  id: ModelName,
  type: fact(z.string()),
  aliases: fact(z.array(ModelName)),
  shutdown_date: Day,
  expiration_date: Day,
  context_length: Tokens,
  max_model_len: Tokens,
  context_window: Tokens,
  max_context_length: Tokens,
  meta: fact(z.object({ n_ctx: Tokens })),
  architecture: fact(z.object({ input_modalities: Words, output_modalities: Words })),
  pricing: fact(z.object({ prompt: Price, completion: Price, input_cache_read: Price, input_cache_write: Price })),
  supported_parameters: Words,
  reasoning: fact(z.object({ mandatory: fact(z.boolean()), supported_efforts: Words })),
});
type CompatibleModel = z.infer<typeof CompatibleModel>;

/** Ollama's `data` is null while it has no model, and Together AI gives a bare array. */
const CompatibleList = z.preprocess(
  (answer) => (Array.isArray(answer) ? { data: answer } : answer),
  z.object({ data: itemsOf(CompatibleModel).nullable() }),
);

export async function listCompatible(endpoint: Endpoint): Promise<ListedModel[]> {
  const list = await requestJson(endpoint, "/models", CompatibleList);
  if (!list) throw notAList();
  const chats = ({ id, type = "", architecture }: CompatibleModel): boolean =>
    architecture?.output_modalities
      ? architecture.output_modalities.join() === "text"
      : !cannotChat.test(`${id} ${type}`);
  const models = (list.data ?? []).filter(chats).sort((a, b) => rankOf(a) - rankOf(b));
  return models.map((model) => ({
    name: model.id,
    aliases: model.aliases,
    contextTokens:
      model.meta?.n_ctx ??
      model.max_model_len ??
      model.context_length ??
      model.context_window ??
      model.max_context_length,
    vision: model.architecture?.input_modalities?.includes("image"),
    prices: pricesOf(model),
    thinkingLevels: thinkingLevelsOf(model),
    retiresOn: model.shutdown_date ?? model.expiration_date,
  }));
}

/** OpenRouter writes `anthropic/claude-sonnet-5.6` for `claude-sonnet-5-6`. */
const bareName = (id: string): string => id.slice(id.lastIndexOf("/") + 1).replaceAll(".", "-");
const builtInNames = Object.keys(modelTable).map(bareName);

/** The well-known models come first, and last come those that take no tools and so cannot run an agent. */
function rankOf({ id, supported_parameters }: CompatibleModel): number {
  if (supported_parameters && !supported_parameters.includes("tools")) return builtInNames.length + 1;
  const index = builtInNames.indexOf(bareName(id));
  return index === -1 ? builtInNames.length : index;
}

function pricesOf({ pricing }: CompatibleModel): Prices | undefined {
  const { prompt: input, completion: output, input_cache_read, input_cache_write } = pricing ?? {};
  if (input === undefined || output === undefined) return undefined;
  return { input, output, cacheRead: input_cache_read ?? input, cacheWrite: input_cache_write || input };
}

function thinkingLevelsOf({ supported_parameters, reasoning }: CompatibleModel): string[] | undefined {
  if (!reasoning) return supported_parameters?.some((name) => name.startsWith("reasoning")) === false ? [] : undefined;
  const efforts = (reasoning.supported_efforts ?? ["low", "medium", "high"]).filter((name) => name !== "none");
  return reasoning.mandatory ? efforts : ["none", ...efforts];
}
