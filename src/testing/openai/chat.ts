import { automaticCachePoints } from "../automatic-cache.ts";
import { regroup } from "../conversation.ts";
import { assertShape, type Call, type Content, type Format, type Reading, type Rendering } from "../format.ts";
import { limitsOf } from "../models.ts";
import type { Usage } from "../prompt-cache.ts";
import { chunksOf, dataFrame, freshId } from "../streaming.ts";
import { outputTokens } from "../tokens.ts";
import { chatSchema, neutralMessage } from "./chat-request.ts";
import { checkChat } from "./chat-rules.ts";
import { checkReasoning, isRouted, markedCachePoints, routedCallId, routedReasoning } from "./openrouter.ts";
import { errorBody, tooLong } from "./protocol.ts";

export const openaiChat: Format = {
  name: "openai-chat",
  requiresKey: false,
  read,
  tooLong,
  errorBody,
  errorFrame: (error) => dataFrame(errorBody(error)),
};

function read({ body }: Call): Reading {
  assertShape(chatSchema, body);
  return {
    model: body.model,
    limits: limitsOf(body.model),
    stream: body.stream === true,
    tools: (body.tools ?? []).map((tool) => tool.function.name),
    ...regroup(body.messages.map(neutralMessage)),
    cachePoints: markedCachePoints(body) ?? automaticCachePoints([body.tools], body.messages),
    accept() {
      checkChat(body);
      checkReasoning(body);
      return (content, usage) => render(body.model, content, usage);
    },
  };
}

function render(model: string, content: Content, { total, read, writtenForHour, writtenForMinutes }: Usage): Rendering {
  const { thinking, text, costUsd } = content;
  const calls = content.toolCalls.map(({ id = freshCallId(model), name, json }) => ({
    id,
    type: "function",
    function: { name, arguments: json },
  }));
  const finish_reason = calls.length > 0 ? "tool_calls" : "stop";
  const output = outputTokens(content);
  const written = model.startsWith("anthropic/") ? writtenForHour + writtenForMinutes : undefined;
  const usage = {
    prompt_tokens: total,
    completion_tokens: output,
    total_tokens: total + output,
    prompt_tokens_details: { cached_tokens: read, cache_write_tokens: written },
    cost: costUsd,
  };
  const routed = isRouted(model) ? routedReasoning(model, thinking, calls[0]?.id) : undefined;
  const head = { id: freshId("chatcmpl-"), created: Math.floor(Date.now() / 1000), model };
  const message = {
    role: "assistant",
    content: text ?? null,
    ...(routed?.whole ?? { reasoning_content: thinking }),
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  const deltas = [
    { role: "assistant", content: "" },
    ...(routed?.deltas ?? (thinking ? chunksOf(thinking) : []).map((chunk) => ({ reasoning_content: chunk }))),
    ...(text ? chunksOf(text) : []).map((chunk) => ({ content: chunk })),
    ...calls.map((call, index) => ({ tool_calls: [{ index, ...call }] })),
  ];
  const frame = (fields: object): string => dataFrame({ ...head, object: "chat.completion.chunk", ...fields });
  return {
    whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
    frames: deltas.map((delta) => frame({ choices: [{ index: 0, delta, finish_reason: null }] })),
    ending: [frame({ choices: [{ index: 0, delta: {}, finish_reason }], usage }), "data: [DONE]\n\n"],
  };
}

/** Mistral would refuse to be sent back an id in OpenAI's style. */
function freshCallId(model: string): string {
  if (isRouted(model)) return routedCallId();
  return /mistral/i.test(model) ? freshId("").slice(0, 9) : freshId("call_");
}
