import { z } from "zod";
import { textOf } from "../conversation.ts";
import { parseOrKeep } from "../json.ts";
import type { Block, Message } from "../types.ts";
import { contentBlocks, contentSchema } from "./protocol.ts";

const message = z.looseObject({
  role: z.enum(["system", "developer", "user", "assistant", "tool"]),
  content: contentSchema,
  reasoning_content: z.string().nullish(),
  reasoning_details: z.array(z.record(z.string(), z.unknown())).optional(),
  tool_call_id: z.string().optional(),
  tool_calls: z
    .array(z.looseObject({ id: z.string(), function: z.looseObject({ name: z.string(), arguments: z.string() }) }))
    .nullish(),
});

export const chatSchema = z.looseObject({
  model: z.string(),
  stream: z.boolean().nullish(),
  tools: z.array(z.looseObject({ function: z.looseObject({ name: z.string() }) })).optional(),
  messages: z.array(message).min(1),
});

export type ChatRequest = z.infer<typeof chatSchema>;
export type ChatMessage = z.infer<typeof message>;

export function neutralMessage({ role, content, reasoning_content, tool_call_id, tool_calls }: ChatMessage): Message {
  const blocks = contentBlocks(content);
  if (role === "tool") {
    return {
      role: "user",
      blocks: [{ type: "tool_result", id: tool_call_id ?? "", text: textOf(blocks), isError: false }],
    };
  }
  const thinking: Block[] = reasoning_content ? [{ type: "thinking", text: reasoning_content }] : [];
  const calls = (tool_calls ?? []).map(
    ({ id, function: called }): Block => ({
      type: "tool_call",
      id,
      name: called.name,
      input: parseOrKeep(called.arguments),
    }),
  );
  return { role: role === "developer" ? "system" : role, blocks: [...thinking, ...blocks, ...calls] };
}
