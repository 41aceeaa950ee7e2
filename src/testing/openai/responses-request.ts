import { z } from "zod";
import { textOf } from "../conversation.ts";
import { parseOrKeep } from "../json.ts";
import type { Message } from "../types.ts";
import { contentBlocks, contentSchema } from "./protocol.ts";

interface Tool {
  type: string;
  name?: string;
  /** A namespace holds these tools. */
  tools?: Tool[];
}

const tool: z.ZodType<Tool> = z.looseObject({
  type: z.string(),
  name: z.string().optional(),
  tools: z.lazy(() => z.array(tool)).optional(),
});

const item = z.looseObject({
  type: z.string().optional(),
  id: z.string().nullish(),
  role: z.enum(["system", "developer", "user", "assistant"]).optional(),
  content: contentSchema,
  call_id: z.string().nullish(),
  name: z.string().optional(),
  arguments: z.unknown().optional(),
  input: z.string().optional(),
  tools: z.array(tool).optional(),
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
  prompt_cache_options: z.looseObject({ prewarm: z.boolean().optional() }).nullish(),
  tools: z.array(tool).optional(),
  input: z.union([z.string(), z.array(item)]),
});

export type ResponsesRequest = z.infer<typeof responsesSchema>;
export type Item = z.infer<typeof item>;

/** A reference names stored content and does not carry it. */
export function isReference({ type, role, encrypted_content }: Item): boolean {
  return type === "item_reference" || (!type && !role) || (type === "reasoning" && !encrypted_content);
}

export const isCall = ({ type }: Item): boolean => type === "function_call" || type === "custom_tool_call";

export const isResult = ({ type }: Item): boolean =>
  type === "function_call_output" || type === "custom_tool_call_output";

/** Codex offers most of its tools in items of the input, so that a change to them keeps the prefix. */
export function offeredTools(request: ResponsesRequest, items: Item[]): Tool[] {
  const offered = [...(request.tools ?? []), ...items.flatMap(({ tools = [] }) => tools)];
  return offered.flatMap((each) => each.tools ?? each);
}

export function neutralMessage(item: Item): Message {
  const id = item.call_id ?? "";
  switch (item.type) {
    case "reasoning":
      return { role: "assistant", blocks: [{ type: "thinking", text: textOf(contentBlocks(item.summary)) }] };
    case "function_call":
    case "custom_tool_call": {
      const input = item.input ?? parseOrKeep(String(item.arguments));
      return { role: "assistant", blocks: [{ type: "tool_call", id, name: item.name ?? "", input }] };
    }
    case "function_call_output":
    case "custom_tool_call_output": {
      const text = textOf(contentBlocks(item.output));
      return { role: "user", blocks: [{ type: "tool_result", id, text, isError: false }] };
    }
    default:
      if (!item.role) return { role: "assistant", blocks: [{ type: "other" }] };
      return { role: item.role === "developer" ? "system" : item.role, blocks: contentBlocks(item.content) };
  }
}
