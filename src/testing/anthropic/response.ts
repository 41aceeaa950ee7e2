import type { Content, Rendering } from "../format.ts";
import { parseOrKeep } from "../json.ts";
import type { Usage } from "../prompt-cache.ts";
import { chunksOf, eventFrame, freshId } from "../streaming.ts";
import { outputTokens } from "../tokens.ts";

interface OutputBlock {
  whole: object;
  start: object;
  deltas: object[];
  /** These are sent only when the block is finished, so that thinking cut short has no signature. */
  closingDeltas?: object[];
}

export function renderMessage(
  model: string,
  content: Content,
  usage: Usage,
  sign: (text: string) => string,
): Rendering {
  const blocks = outputBlocks(content, sign);
  const stop = { stop_reason: content.toolCalls.length > 0 ? "tool_use" : "end_turn", stop_sequence: null };
  const inputUsage = {
    input_tokens: usage.unmarked,
    cache_read_input_tokens: usage.read,
    cache_creation_input_tokens: usage.writtenForMinutes + usage.writtenForHour,
    cache_creation: {
      ephemeral_5m_input_tokens: usage.writtenForMinutes,
      ephemeral_1h_input_tokens: usage.writtenForHour,
    },
  };
  const finalUsage = { ...inputUsage, output_tokens: outputTokens(content) };
  const message = { id: freshId("msg_"), type: "message", role: "assistant", model };
  const opening = { ...message, content: [], stop_reason: null, stop_sequence: null };

  const frames = [eventFrame("message_start", { message: { ...opening, usage: { ...inputUsage, output_tokens: 1 } } })];
  let closing: string[] = [];
  for (const [index, { start, deltas, closingDeltas = [] }] of blocks.entries()) {
    const deltaFrame = (delta: object): string => eventFrame("content_block_delta", { index, delta });
    frames.push(
      ...closing,
      eventFrame("content_block_start", { index, content_block: start }),
      ...deltas.map(deltaFrame),
    );
    closing = [...closingDeltas.map(deltaFrame), eventFrame("content_block_stop", { index })];
  }
  return {
    whole: { ...message, content: blocks.map((block) => block.whole), ...stop, usage: finalUsage },
    frames,
    ending: [...closing, eventFrame("message_delta", { delta: stop, usage: finalUsage }), eventFrame("message_stop")],
  };
}

function outputBlocks({ thinking, text, toolCalls }: Content, sign: (text: string) => string): OutputBlock[] {
  const blocks: OutputBlock[] = [];
  if (thinking !== undefined) {
    const signature = sign(thinking);
    blocks.push({
      whole: { type: "thinking", thinking, signature },
      start: { type: "thinking", thinking: "", signature: "" },
      deltas: chunksOf(thinking).map((chunk) => ({ type: "thinking_delta", thinking: chunk })),
      closingDeltas: [{ type: "signature_delta", signature }],
    });
  }
  if (text !== undefined) {
    blocks.push({
      whole: { type: "text", text },
      start: { type: "text", text: "" },
      deltas: chunksOf(text).map((chunk) => ({ type: "text_delta", text: chunk })),
    });
  }
  for (const { id = freshId("toolu_"), name, json } of toolCalls) {
    blocks.push({
      whole: { type: "tool_use", id, name, input: parseOrKeep(json) },
      start: { type: "tool_use", id, name, input: {} },
      deltas: [{ type: "input_json_delta", partial_json: json }],
    });
  }
  return blocks;
}
