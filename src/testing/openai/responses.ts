import { automaticCachePoints } from "../automatic-cache.ts";
import { regroup } from "../conversation.ts";
import { assertShape, type Call, type Format, type Reading } from "../format.ts";
import { isObject } from "../json.ts";
import { limitsOf } from "../models.ts";
import { eventFrame } from "../streaming.ts";
import { errorBody, tooLong } from "./protocol.ts";
import { outputsOf, renderResponse } from "./responses-output.ts";
import { type Item, isReference, neutralMessage, offeredTools, responsesSchema } from "./responses-request.ts";
import { checkResponses } from "./responses-rules.ts";

/** OpenAI says five to ten minutes for the models before GPT-5.6, and a real chat hit after more than six. */
const FREE_CACHE_MS = 10 * 60_000;

/** This limit bounds memory over a long run. The oldest items go first. */
const MAX_STORED_ITEMS = 10_000;

/** Unless told `store: false`, this API keeps its output so that later requests can name it by id. */
export function createOpenaiResponses(): Format {
  const stored = new Map<string, Item>();
  return {
    name: "openai-responses",
    requiresKey: false,
    read: (call) => read(call, stored),
    tooLong,
    errorBody,
    errorFrame: (error) => eventFrame("error", { sequence_number: 0, ...errorBody(error) }),
  };
}

function read({ body, apiKey }: Call, stored: Map<string, Item>): Reading {
  assertShape(responsesSchema, body);
  const stores = body.store !== false;
  const keyOf = (item: Item): string => `${apiKey} ${item.id}`;
  const input: Item[] = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
  const items = input.map((item) => (stores && isReference(item) ? (stored.get(keyOf(item)) ?? item) : item));
  const instructions: Item = { role: "system", content: body.instructions };
  const tools = offeredTools(body, items);
  const { paidCacheMs } = limitsOf(body.model);
  // OpenAI's cache diagnostics name a changed effort as a cause of a miss.
  const effort = paidCacheMs && isObject(body.reasoning) ? body.reasoning.effort : undefined;
  const customTools = new Set(tools.filter(({ type }) => type === "custom").map(({ name }) => name));
  return {
    model: body.model,
    limits: limitsOf(body.model),
    stream: body.stream === true,
    tools: tools.map((tool) => tool.name ?? tool.type),
    ...regroup([instructions, ...items].map(neutralMessage)),
    cachePoints: automaticCachePoints([effort, body.tools, body.instructions], items, paidCacheMs ?? FREE_CACHE_MS),
    accept() {
      checkResponses(body, items);
      return (given, usage) => {
        // OpenAI's API reference says that a prewarm fills the cache and generates nothing.
        const content = body.prompt_cache_options?.prewarm
          ? { thinking: undefined, text: undefined, toolCalls: [] }
          : given;
        const outputs = outputsOf(content, customTools);
        if (stores) for (const { item } of outputs) stored.set(keyOf(item), item);
        forgetOldest(stored);
        return renderResponse(body.model, outputs, content, usage);
      };
    },
  };
}

function forgetOldest(stored: Map<string, Item>): void {
  for (const key of stored.keys()) {
    if (stored.size <= MAX_STORED_ITEMS) return;
    stored.delete(key);
  }
}
