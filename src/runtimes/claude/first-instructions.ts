import type { Entry, NewEntry } from "../../chat/entry.ts";
import { runtimeId } from "./records.ts";

const type = "throughline-instructions";

/**
 * The instructions that a branch was first sent with, and the entry that the log lacks to remember them. The binary's
 * own snapshot of the system prompt would do, but that one also holds on to each tool's first description and schema.
 */
export function firstInstructions(history: readonly Entry[], now: string): { text: string; added: NewEntry[] } {
  // The message that told of newer instructions may have gone into a summary.
  const since = history.slice(history.findLastIndex(({ message }) => message?.role === "summary") + 1);
  const kept = since.find(({ native }) => native?.json.startsWith(`{"type":"${type}"`))?.native;
  if (kept) return { text: JSON.parse(kept.json).text, added: [] };
  return { text: now, added: [{ native: { runtime: runtimeId, json: JSON.stringify({ type, text: now }) } }] };
}
