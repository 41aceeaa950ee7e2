import type { NewEntry } from "../../chat/entry.ts";
import { type Block, type FileBlock, type TextBlock, textOf } from "../../chat/message.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import { extractFile, noticeEntry, tokensFromTotal } from "../transcript.ts";

/** We read only these fields of a thread's line. The format is Codex's own. */
export interface ThreadRecord {
  type: string;
  payload: Payload;
}

/** In a `response_item`, the payload is an item of the Responses API. */
export interface Payload {
  type?: string;
  id?: string;
  role?: string;
  content?: Part[] | null;
  summary?: Part[];
  call_id?: string;
  name?: string;
  arguments?: string;
  input?: string;
  output?: string | Part[];
  action?: { type?: string; query?: string };
  turn_id?: string;
  message?: string;
  replacement_history?: unknown[];
  usage?: Partial<Record<`${"input" | "cached_input" | "cache_write_input" | "output"}_tokens`, number>>;
}

interface Part {
  text?: string;
  image_url?: string;
}

export function parseRecord(json: string): ThreadRecord | null {
  try {
    const record = JSON.parse(json);
    return typeof record.type === "string" && typeof (record.payload.type ?? "") === "string" ? record : null;
  } catch {
    return null;
  }
}

/** Codex cannot parse half an emoji, and passes over a line that holds one. */
export function jsonOf(value: object): string {
  return JSON.stringify(value, (_key, each) => (typeof each === "string" ? each.toWellFormed() : each));
}

export function lineOf(type: string, payload: object, timestamp: string): string {
  return jsonOf({ timestamp, type, payload });
}

/** These events tell a resumed thread where its turns lie, and how full its window is. */
const keptEvents = ["task_started", "user_message", "token_count", "task_complete", "turn_aborted"];

/** Gives a line as a resume needs it, or null. Each start writes a new header, and most events repeat other lines. */
export function keptLine(json: string, { type, payload }: ThreadRecord): string | null {
  if (type === "session_meta" || type === "token_usage_record") return null;
  if (type === "event_msg") return keptEvents.includes(payload.type ?? "") ? json : null;
  // The model never sees `comp_hash`. If another model's differs, Codex replaces the whole history with a summary.
  return type === "response_item" ? json : json.replace(/,"comp_hash":"[^"\\]*"/g, "");
}

export function isModelOutput({ type = "", role }: Payload): boolean {
  return type === "reasoning" || type.endsWith("_call") || role === "assistant";
}

/** Codex does not record that a call failed, so only the wording of the output shows it. */
const failed =
  /^(Script (failed|terminated)|aborted|\w+ failed|.*rejected)|^(Process exited with code|Exit code:) [1-9]/m;

/** Converts a reply or a result to a neutral message. The other items are prompts, or Codex's own instructions. */
export function readItem(item: Payload, model: string): Pick<NewEntry, "message" | "files"> {
  const said = (...blocks: Block[]): NewEntry =>
    blocks.length > 0 ? { message: { role: "assistant", blocks, model } } : {};
  const { call_id: id = "", name = "" } = item;
  switch (item.type) {
    case "message":
      return item.role === "assistant" ? said(...blocksOf(item.content, [])) : {};
    case "reasoning": {
      const text = textOf(blocksOf(item.summary, []));
      return text ? said({ type: "thinking", text }) : {};
    }
    case "function_call":
      return said({ type: "tool_call", id, name, input: parseArguments(item.arguments) });
    case "custom_tool_call":
      return said({ type: "tool_call", id, name, input: { input: item.input } });
    case "function_call_output":
    case "custom_tool_call_output": {
      const files: Uint8Array[] = [];
      const content = blocksOf(typeof item.output === "string" ? [{ text: item.output }] : item.output, files);
      const isError = failed.test(textOf(content.slice(0, 1)).split("\nOutput:\n", 1).join());
      return { message: { role: "tool", blocks: [{ type: "tool_result", callId: id, content, isError }] }, files };
    }
    case "web_search_call":
      return noticeEntry(`Web search: ${item.action?.query ?? ""}`);
    default:
      return {};
  }
}

function parseArguments(text = ""): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function blocksOf(parts: Part[] | null | undefined, files: Uint8Array[]): (TextBlock | FileBlock)[] {
  return (parts ?? []).flatMap<TextBlock | FileBlock>(({ text, image_url = "" }) => {
    const [head, mediaType] = /^data:([^;,]+);base64,/.exec(image_url) ?? [];
    if (!head || !mediaType) return text ? [{ type: "text", text }] : [];
    return [extractFile(image_url.slice(head.length), mediaType, files)];
  });
}

export function tokensOf({ usage = {} }: Payload): TokenCounts {
  return tokensFromTotal({
    total: usage.input_tokens ?? 0,
    cacheRead: usage.cached_input_tokens,
    cacheWrite: usage.cache_write_input_tokens,
    output: usage.output_tokens ?? 0,
  });
}
