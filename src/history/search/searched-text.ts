import { stripVTControlCharacters } from "node:util";
import { limits } from "../../chat/limits.ts";
import { type Block, type Message, textMessage, textOf } from "../../chat/message.ts";
import type { SearchHit } from "../../chat/search.ts";
import type { Searchable } from "../../store/history/search.ts";
import type { Keys } from "../../text/keys.ts";
import { withoutMarkup } from "../../wording/tool-calls.ts";

export type TextKind = Exclude<SearchHit["kind"], "file_change">;

interface SearchedText {
  kind: TextKind;
  /** Our keys are redacted in it. */
  text: string;
  heldKey: boolean;
  /** It is set where output was cut. A search reads it in place of the message, which may be of any size. */
  excerpt?: Message;
}

/** Returns what is searched of a message or a title. Returns null for thinking, and for what the system says. */
export function searchedText({ message, title }: Searchable, keys: Keys): SearchedText | null {
  const kind = message ? kindOf(message) : title !== null && "title";
  if (!kind) return null;
  const written = message ? message.blocks.flatMap(textsOf) : [title ?? ""];
  // Keys go first, since a cut could leave too little of one to be known.
  const redacted = written.map((part) => keys.redact(part));
  const heldKey = redacted.some((part, at) => part !== written[at]);
  // An excerpt has text blocks, and is not cut again.
  const hasResults = message?.blocks.some(({ type }) => type === "tool_result");
  if (!hasResults || redacted.every(({ length }) => length <= limits.searchedOutputChars))
    return { kind, text: redacted.join("\n"), heldKey };
  const text = redacted.map(startAndEnd).join("\n");
  return { kind, text, heldKey, excerpt: textMessage("tool", text) };
}

function kindOf({ role, blocks }: Message): TextKind | null {
  if (role === "assistant") return blocks.some(({ type }) => type === "text") ? "reply" : "tool_call";
  return role === "user" ? "prompt" : role === "tool" ? "tool_result" : null;
}

function textsOf(block: Block): string[] {
  if (block.type === "tool_call") return [block.name, ...valuesOf(block.input)];
  if (block.type === "tool_result") return [withoutMarkup(stripVTControlCharacters(unescaped(textOf(block.content))))];
  if (block.type === "file") return block.name ? [block.name] : [];
  return block.type === "text" ? [block.text] : [];
}

function valuesOf(value: unknown): string[] {
  if (typeof value === "string" || typeof value === "number") return [String(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(valuesOf) : [];
}

/** Codex and many MCP servers wrap output in JSON, where the `n` of a line break would join the next word. */
function unescaped(output: string): string {
  if (!/^[\s[]*\{\s*"/.test(output)) return output;
  return output.replace(/\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g, (escaped) => JSON.parse(`"${escaped}"`));
}

/** A command says what it does at its start, and how that went at its end. */
function startAndEnd(output: string): string {
  const half = limits.searchedOutputChars / 2;
  return output.length > 2 * half ? `${output.slice(0, half)}\n…\n${output.slice(-half)}` : output;
}
