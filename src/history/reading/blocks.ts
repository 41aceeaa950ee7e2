import { oneLine } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import type { Block, FileBlock, Message, TextBlock, ToolCallBlock } from "../../chat/message.ts";
import { stringIn } from "./fields.ts";
import { blockOfFile } from "./media.ts";
import type { SourceEntry } from "./transcript.ts";

/** Where one record makes several entries, one of them keeps it, and the others have this. */
export const noRecord = "{}";

/** Gives an entry its message, unless that would be empty. */
export function spoken(role: Message["role"], blocks: Block[], files?: Uint8Array[]): Partial<SourceEntry> {
  return blocks.length > 0 ? { message: { role, blocks }, files } : {};
}

const providersHere = new Map([
  ["anthropic", "claude"],
  ["openai-codex", "codex"],
]);

/** Names a model as it is named here, so that its chat can go on with it. */
export function modelIdOf(provider: unknown, model: unknown): string {
  const name = stringIn(provider) ?? "unknown";
  return oneLine(`${providersHere.get(name) ?? name}/${stringIn(model) ?? "unknown"}`);
}

export function textBlocks(text: unknown): TextBlock[] {
  return typeof text === "string" && text.trim() ? [{ type: "text", text }] : [];
}

/** Adds the file's bytes to `files`. */
export function fileBlock(base64: string, files: Uint8Array[]): FileBlock {
  const content = Buffer.from(base64, "base64");
  files.push(content);
  return blockOfFile(content);
}

export function callBlock(id: unknown, name: unknown, input: unknown): ToolCallBlock {
  const kept = isShallow(input, limits.inputDepth) ? input : { input: "(Nested too deeply to be shown.)" };
  return { type: "tool_call", id: stringIn(id) ?? "", name: stringIn(name) ?? "unnamed", input: kept ?? {} };
}

function isShallow(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(value).every((inner) => isShallow(inner, levels - 1));
}
