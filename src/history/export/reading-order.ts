import type { ChatMessage } from "../../chat/entry.ts";
import type { Block, Message, ToolCallBlock, ToolResultBlock } from "../../chat/message.ts";

export type Part =
  | Exclude<Block, ToolCallBlock | ToolResultBlock>
  | { type: "tool"; call?: ToolCallBlock; result?: ToolResultBlock; subagent: Part[] };
type ToolPart = Extract<Part, { type: "tool" }>;

/** What one speaker says before another does. */
export interface Passage {
  role: Exclude<Message["role"], "tool">;
  speaker: string;
  createdAt: string;
  parts: Part[];
}

const speakers: Record<Passage["role"], string> = {
  user: "User",
  assistant: "Assistant",
  context: "System",
  summary: "Summary of what came before",
  clear: "The history was cleared",
  notice: "Notice",
};

/** Returns a branch as a person reads it: each call with its result and its subagent, under whoever spoke. */
export function passagesOf(messages: readonly ChatMessage[]): Passage[] {
  const passages: Passage[] = [];
  const calls = new Map<string, ToolPart>();

  function partsOf({ role: written, model, createdAt, parentCallId }: ChatMessage): Part[] {
    const caller = parentCallId === undefined ? undefined : calls.get(parentCallId);
    if (caller) return caller.subagent;
    const role = written === "tool" ? "assistant" : written;
    const last = passages.at(-1);
    if (last?.role === "assistant" && role === "assistant") return last.parts;
    const speaker = role === "assistant" && model ? `${speakers[role]} (${model})` : speakers[role];
    const passage: Passage = { role, speaker, createdAt, parts: [] };
    passages.push(passage);
    return passage.parts;
  }

  for (const message of messages) {
    let parts = message.role === "tool" ? undefined : partsOf(message);
    for (const block of message.blocks) {
      const answered = block.type === "tool_result" ? calls.get(block.callId) : undefined;
      if (block.type === "tool_result" && answered && !answered.result) {
        answered.result = block;
        continue;
      }
      parts ??= partsOf(message);
      if (block.type === "tool_result") parts.push({ type: "tool", result: block, subagent: [] });
      else if (block.type !== "tool_call") parts.push(block);
      else {
        const part: ToolPart = { type: "tool", call: block, subagent: [] };
        calls.set(block.id, part);
        parts.push(part);
      }
    }
  }
  return passages;
}

export function timeOf({ createdAt }: Pick<Passage, "createdAt">): string {
  return `${createdAt.slice(0, 10)} ${createdAt.slice(11, 16)} UTC`;
}
