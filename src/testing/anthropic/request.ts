import { z } from "zod";
import { textOf } from "../conversation.ts";
import type { Block } from "../types.ts";

const mark = z.looseObject({ type: z.literal("ephemeral"), ttl: z.enum(["5m", "1h"]).optional() }).nullish();

/** The schema is loose on purpose: the API gains block types faster than a stand-in can list them. */
const block = z.looseObject({
  type: z.string(),
  cache_control: mark,
  text: z.string().optional(),
  thinking: z.string().optional(),
  signature: z.string().nullish(),
  id: z.string().optional(),
  name: z.string().optional(),
  tool_use_id: z.string().optional(),
  is_error: z.boolean().nullish(),
});

const content = z.union([z.string(), z.array(block)]);

export const requestSchema = z.looseObject({
  model: z.string(),
  stream: z.boolean().optional(),
  system: content.optional(),
  tools: z
    .array(
      z.looseObject({
        name: z.string().optional(),
        type: z.string().nullish(),
        defer_loading: z.boolean().optional(),
        cache_control: mark,
      }),
    )
    .optional(),
  messages: z.array(z.looseObject({ role: z.enum(["user", "assistant", "system"]), content })),
  thinking: z
    .looseObject({ block_binding: z.looseObject({ prefix_mismatch_behavior: z.string().optional() }).optional() })
    .optional(),
  context_management: z.looseObject({ edits: z.array(z.looseObject({})).optional() }).nullish(),
  output_config: z.looseObject({}).optional(),
  cache_control: mark,
});

export type MessagesRequest = z.infer<typeof requestSchema>;
export type WireBlock = z.infer<typeof block>;
export type Mark = NonNullable<z.infer<typeof mark>>;
type Role = MessagesRequest["messages"][number]["role"];

export interface PlacedBlock {
  block: WireBlock;
  /** Error messages name the block by this path, such as `messages.2.content.0`. */
  path: string;
}

/** A turn is a run of neighbouring messages of one role, which the API merges. */
export interface Turn {
  role: Role;
  path: string;
  blocks: PlacedBlock[];
}

export function blocksOf(value: string | WireBlock[] | undefined): WireBlock[] {
  if (typeof value !== "string") return value ?? [];
  return value === "" ? [] : [{ type: "text", text: value }];
}

export function resultBlocksOf(result: WireBlock): WireBlock[] {
  if (result.type !== "tool_result") return [];
  const inner = result.content ?? undefined;
  return isContent(inner) ? blocksOf(inner) : [];
}

export function isContent(value: unknown): value is string | WireBlock[] | undefined {
  return value === undefined || content.safeParse(value).success;
}

function withResultBlocks(placed: PlacedBlock): PlacedBlock[] {
  // String output may be blank, unlike a text block, so only real blocks are listed.
  const inner = Array.isArray(placed.block.content) ? resultBlocksOf(placed.block) : [];
  return [placed, ...inner.map((block, index) => ({ block, path: `${placed.path}.content.${index}` }))];
}

/** Lists every block of the system prompt and the messages, those inside tool results too. */
export function everyBlockOf(request: MessagesRequest, turns: Turn[]): PlacedBlock[] {
  const system = blocksOf(request.system).map((block, index) => ({ block, path: `system.${index}` }));
  return [...system, ...turns.flatMap((turn) => turn.blocks.flatMap(withResultBlocks))];
}

export function turnsOf(request: MessagesRequest): Turn[] {
  const turns: Turn[] = [];
  for (const [index, message] of request.messages.entries()) {
    const path = `messages.${index}`;
    const last = turns.at(-1);
    const turn = last?.role === message.role ? last : { role: message.role, path, blocks: [] };
    if (turn !== last) turns.push(turn);
    for (const [at, block] of blocksOf(message.content).entries()) {
      turn.blocks.push({ block, path: `${path}.content.${at}` });
    }
  }
  return turns;
}

/** Leaves out the billing block, which changes between requests and which the model never sees. */
export function systemBlocksOf(request: MessagesRequest): WireBlock[] {
  const blocks = blocksOf(request.system);
  return blocks[0]?.text?.startsWith("x-anthropic-billing-header") ? blocks.slice(1) : blocks;
}

/** A deferred tool enters the prompt only where a `tool_reference` names it, so it is no part of the prefix. */
export function loadedToolsOf(request: MessagesRequest): NonNullable<MessagesRequest["tools"]> {
  return (request.tools ?? []).filter((tool) => !tool.defer_loading);
}

/** Gives the block as the model sees it: no cache marks, and a result's string content as one text block. */
export function unmarked(wire: WireBlock): object {
  const content = wire.type === "tool_result" ? { content: resultBlocksOf(wire).map(unmarked) } : {};
  return { ...wire, ...content, cache_control: undefined };
}

export function neutralBlock(wire: WireBlock): Block {
  switch (wire.type) {
    case "text":
      return { type: "text", text: wire.text ?? "" };
    case "thinking":
      return { type: "thinking", text: wire.thinking ?? "" };
    case "tool_use":
      return { type: "tool_call", id: wire.id ?? "", name: wire.name ?? "", input: wire.input };
    case "tool_result": {
      const text = textOf(resultBlocksOf(wire).map(neutralBlock));
      return { type: "tool_result", id: wire.tool_use_id ?? "", text, isError: wire.is_error === true };
    }
    default:
      return { type: wire.type === "image" ? "image" : "other" };
  }
}
