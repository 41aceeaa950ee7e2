import { z } from "zod";
import { textOf } from "../conversation.ts";
import { parseOrKeep } from "../json.ts";
import type { Message } from "../types.ts";
import { contentBlocks, contentSchema } from "./protocol.ts";

const item = z.looseObject({
  type: z.string().optional(),
  id: z.string().nullish(),
  role: z.enum(["system", "developer", "user", "assistant"]).optional(),
  content: contentSchema,
  call_id: z.string().nullish(),
  name: z.string().optional(),
  arguments: z.unknown().optional(),
  output: contentSchema,
  summary: contentSchema,
  encrypted_content: z.string().nullish(),
});

export const responsesSchema = z.looseObject({
  model: z.string(),
  stream: z.boolean().nullish(),
  store: z.boolean().nullish(),
  instructions: z.string().nullish(),
  previous_response_id: z.string().nullish(),
  tools: z.array(z.looseObject({ type: z.string(), name: z.string().optional() })).optional(),
  input: z.union([z.string(), z.array(item)]),
});

export type ResponsesRequest = z.infer<typeof responsesSchema>;
export type Item = z.infer<typeof item>;

/** An item that names stored content and does not carry it. */
export function isReference({ type, role, encrypted_content }: Item): boolean {
  return type === "item_reference" || (!type && !role) || (type === "reasoning" && !encrypted_content);
}

export function neutralMessage(item: Item): Message {
  const id = item.call_id ?? "";
  switch (item.type) {
    case "reasoning":
      return { role: "assistant", blocks: [{ type: "thinking", text: textOf(contentBlocks(item.summary)) }] };
    case "function_call": {
      const input = parseOrKeep(String(item.arguments));
      return { role: "assistant", blocks: [{ type: "tool_call", id, name: item.name ?? "", input }] };
    }
    case "function_call_output": {
      const text = textOf(contentBlocks(item.output));
      return { role: "user", blocks: [{ type: "tool_result", id, text, isError: false }] };
    }
    default:
      if (!item.role) return { role: "assistant", blocks: [{ type: "other" }] };
      return { role: item.role === "developer" ? "system" : item.role, blocks: contentBlocks(item.content) };
  }
}
