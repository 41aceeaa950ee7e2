import type { ServerResponse } from "node:http";
import { planHeaders } from "./anthropic/plan-limits.ts";
import { summarize } from "./conversation.ts";
import { scriptedError, sendJson, sendRaw, sendStream, sendWhole } from "./delivery.ts";
import { type Content, type Format, Refusal } from "./format.ts";
import { checkKey, type Incoming, readAs } from "./incoming.ts";
import { isObject } from "./json.ts";
import type { ModelServer } from "./model-server.ts";
import type { PromptCache } from "./prompt-cache.ts";
import type { Replies } from "./replies.ts";
import type { DetailedReply, RecordedRequest } from "./types.ts";

export interface ApiState {
  cache: PromptCache;
  replies: Replies;
  modelServer: ModelServer;
  contextTokens: Map<string, number>;
  record(request: RecordedRequest): void;
}

/** Takes one model request from arrival to answer. What it throws, the server sends as an error. */
export async function exchange(
  state: ApiState,
  format: Format,
  incoming: Incoming,
  response: ServerResponse,
): Promise<void> {
  const record = unreadRecord(format, incoming);
  state.record(record);
  try {
    const admitted = format.name === "openai-chat" ? state.modelServer.admit(incoming) : incoming;
    if (admitted.isCut) record.isCut = true;
    await answer(state, format, admitted, record, response);
  } catch (error) {
    record.status = error instanceof Refusal ? error.status : 500;
    if (error instanceof Refusal) record.refusal = error.message;
    throw error;
  }
}

async function answer(
  state: ApiState,
  format: Format,
  incoming: Incoming,
  record: RecordedRequest,
  response: ServerResponse,
): Promise<void> {
  const reading = readAs(format, incoming);
  const { model, limits, stream, system, tools, messages } = reading;
  const scope = JSON.stringify([format.name, model, incoming.apiKey]);
  const { usage, commit, ...cache } = state.cache.look(scope, reading.cachePoints, limits.minCacheTokens);
  Object.assign(record, { model, stream, system, tools, messages, cache }, summarize(messages));

  checkKey(format, incoming);
  const render = reading.accept();
  const window = state.contextTokens.get(model) ?? limits.contextTokens;
  if (usage.total > window) throw format.tooLong(usage.total, window);

  const reply = await state.replies.to(record);
  if (reply.stall === "before") return;
  if (reply.raw) {
    record.status = reply.raw.status ?? 200;
    return sendRaw(response, reply.raw, reply.chunkDelayMs);
  }
  if (reply.claudePlan) response.setHeaders(new Map(Object.entries(planHeaders(reply.claudePlan))));
  const error = errorInsteadOfAnswer(reply, stream);
  if (error) {
    record.status = error.status;
    const headers = error.retryAfter === undefined ? undefined : { "retry-after": String(error.retryAfter) };
    return sendJson(response, error.status, format.errorBody(scriptedError(error)), headers);
  }
  const rendering = render(contentOf(reply), usage);
  commit();
  await (stream ? sendStream(response, format, rendering, reply) : sendWhole(response, rendering, reply));
}

function errorInsteadOfAnswer(reply: DetailedReply, stream: boolean): DetailedReply["error"] {
  if (reply.breakOff !== "error") return reply.error;
  return stream ? undefined : (reply.error ?? { status: 529 });
}

function contentOf({ thinking, text, toolCalls = [], costUsd }: DetailedReply): Content {
  return {
    costUsd,
    thinking,
    text,
    toolCalls: toolCalls.map(({ id, name, input = {}, rawInput }) => ({
      id,
      name,
      json: rawInput ?? JSON.stringify(input),
    })),
  };
}

/** Records what is known of a request even when its body cannot be read. */
function unreadRecord(format: Format, { apiKey, body, bytes }: Incoming): RecordedRequest {
  return {
    format: format.name,
    model: isObject(body) && typeof body.model === "string" ? body.model : "",
    apiKey,
    stream: isObject(body) && body.stream === true,
    body,
    bytes,
    system: "",
    tools: [],
    messages: [],
    ...summarize([]),
    status: 200,
    cache: { readBytes: 0, uncachedBytes: 0 },
  };
}
