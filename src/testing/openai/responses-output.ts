import type { Content, Rendering } from "../format.ts";
import { parseOrKeep } from "../json.ts";
import { limitsOf } from "../models.ts";
import type { Usage } from "../prompt-cache.ts";
import { seal } from "../signatures.ts";
import { chunksOf, eventFrame, freshId } from "../streaming.ts";
import { outputTokens } from "../tokens.ts";
import type { Item } from "./responses-request.ts";

type StreamEvent = [type: string, fields: object];

interface Output {
  item: Item & { id: string };
  /** This says how the item differs while it is still empty. */
  start: object;
  events: StreamEvent[];
  closingEvents: StreamEvent[];
}

/** The item that follows reasoning carries the reasoning's id in its own, so the pair is checked without state. */
export function reasoningIdBehind(itemId: Item["id"]): string | undefined {
  return /^(?:msg|fc|ctc)_(rs_[0-9a-f]+)$/.exec(itemId ?? "")?.[1];
}

/** A call to one of the `customTools` carries free text, and not JSON. */
export function outputsOf({ thinking, text, toolCalls }: Content, customTools: Set<string | undefined>): Output[] {
  const outputs = thinking === undefined ? [] : [reasoningOutput(thinking)];
  const nextId = (prefix: string): string => {
    const last = outputs.at(-1)?.item;
    return last?.type === "reasoning" ? prefix + last.id : freshId(prefix);
  };
  if (text !== undefined) outputs.push(messageOutput(nextId("msg_"), text));
  for (const call of toolCalls) {
    outputs.push(customTools.has(call.name) ? customOutput(nextId("ctc_"), call) : callOutput(nextId("fc_"), call));
  }
  return outputs;
}

export function renderResponse(model: string, outputs: Output[], content: Content, counts: Usage): Rendering {
  const { total, read } = counts;
  const cache_write_tokens = limitsOf(model).paidCacheMs && counts.writtenForMinutes;
  const head = { id: freshId("resp_"), object: "response", created_at: Math.floor(Date.now() / 1000), model };
  const written = outputTokens(content);
  const usage = {
    input_tokens: total,
    input_tokens_details: { cached_tokens: read, cache_write_tokens },
    output_tokens: written,
    total_tokens: total + written,
  };
  const whole = { ...head, status: "completed", output: outputs.map(({ item }) => item), usage };

  const opening: StreamEvent[] = [["created", { response: { ...head, status: "in_progress", output: [] } }]];
  let closing: StreamEvent[] = [];
  for (const [output_index, { item, start, events, closingEvents }] of outputs.entries()) {
    const placed = ([type, fields]: StreamEvent): StreamEvent => [type, { item_id: item.id, output_index, ...fields }];
    opening.push(
      ...closing,
      ["output_item.added", { output_index, item: { ...item, ...start } }],
      ...events.map(placed),
    );
    closing = [...closingEvents.map(placed), ["output_item.done", { output_index, item }]];
  }
  const events: StreamEvent[] = [...opening, ...closing, ["completed", { response: whole }]];
  const frames = events.map(([type, fields], index) =>
    eventFrame(`response.${type}`, { sequence_number: index, ...fields }),
  );
  return { whole, frames: frames.slice(0, opening.length), ending: frames.slice(opening.length) };
}

function reasoningOutput(text: string): Output {
  const id = freshId("rs_");
  const part = { type: "summary_text", text };
  return {
    item: { type: "reasoning", id, summary: [part], encrypted_content: seal("openai", [id]) },
    start: { summary: [], encrypted_content: null },
    events: [
      ["reasoning_summary_part.added", { summary_index: 0, part: { ...part, text: "" } }],
      ...chunksOf(text).map((delta): StreamEvent => ["reasoning_summary_text.delta", { summary_index: 0, delta }]),
    ],
    closingEvents: [
      ["reasoning_summary_text.done", { summary_index: 0, text }],
      ["reasoning_summary_part.done", { summary_index: 0, part }],
    ],
  };
}

function messageOutput(id: string, text: string): Output {
  const part = { type: "output_text", text, annotations: [] };
  return {
    item: { type: "message", id, role: "assistant", status: "completed", content: [part] },
    start: { status: "in_progress", content: [] },
    events: [
      ["content_part.added", { content_index: 0, part: { ...part, text: "" } }],
      ...chunksOf(text).map((delta): StreamEvent => ["output_text.delta", { content_index: 0, delta }]),
    ],
    closingEvents: [
      ["output_text.done", { content_index: 0, text }],
      ["content_part.done", { content_index: 0, part }],
    ],
  };
}

function callOutput(id: string, { id: callId = freshId("call_"), name, json }: Content["toolCalls"][number]): Output {
  return {
    item: { type: "function_call", id, call_id: callId, name, arguments: json, status: "completed" },
    start: { status: "in_progress", arguments: "" },
    events: [["function_call_arguments.delta", { delta: json }]],
    closingEvents: [["function_call_arguments.done", { arguments: json }]],
  };
}

function customOutput(id: string, { id: callId = freshId("call_"), name, json }: Content["toolCalls"][number]): Output {
  const given = parseOrKeep(json);
  const input = typeof given === "string" ? given : json;
  return {
    item: { type: "custom_tool_call", id, call_id: callId, name, input, status: "completed" },
    start: { status: "in_progress", input: "" },
    events: [["custom_tool_call_input.delta", { delta: input }]],
    closingEvents: [["custom_tool_call_input.done", { input }]],
  };
}
