import { sha256 } from "../base/digest.ts";
import { EventLoopThrottle } from "../base/event-loop-throttle.ts";
import type { Entry, NewEntry } from "../chat/entry.ts";
import { limits } from "../chat/limits.ts";
import { type FileBlock, type Message, textMessage } from "../chat/message.ts";
import { type Model, splitModelId } from "../chat/model.ts";
import { messageOfPrompt, type Prompt, type TokenCounts } from "../chat/turn.ts";
import { readContext } from "../continuity/branch.ts";
import { contextOf } from "../continuity/context.ts";
import type { TranscriptState } from "../continuity/planner.ts";
import { proseOf } from "../continuity/prose.ts";
import type { SessionStart } from "./runtime.ts";

// Every runtime translates between the log and its own transcript. This file holds the steps that they share.

/** Extends a transcript's running hash by one line. An empty transcript has the hash "". */
export function nextHash(transcriptHash: string, line: string): string {
  return sha256(transcriptHash + line);
}

/** The prompt is left out because the session sends it itself. */
export function withoutPrompt(entries: readonly Entry[], { promptId }: SessionStart): Entry[] {
  return entries.filter(({ id }) => id !== promptId);
}

/** Reads the messages that the session's model is to see before its prompt. */
export async function readContextBefore(start: SessionStart, isTarget: (model: string) => boolean): Promise<Entry[]> {
  const { contextTokens } = start.settings.model;
  return withoutPrompt((await readContext(await start.engine.history(), { contextTokens, isTarget })).entries, start);
}

/** Work on a transcript passes this between its lines. */
export const throttle = new EventLoopThrottle(limits.busySliceMs);

/** Joins lines into a file's text, a piece at a time. */
export function* inSlices(lines: readonly string[]): Generator<string> {
  let slice = "";
  for (const line of lines) {
    slice += `${line}\n`;
    if (slice.length < limits.sliceChars) continue;
    yield slice;
    slice = "";
  }
  if (slice) yield slice;
}

/** The lines that the log gives. After a summary they are `isPartial`, and a file may hold older ones before them. */
interface Expected {
  lines: readonly string[];
  isPartial: boolean;
}

/** Finds where a file's lines reach the first expected one, and how many agree from there. */
export function overlapOf(held: readonly string[], { lines, isPartial }: Expected): { start: number; count: number } {
  const start = isPartial ? Math.max(0, held.lastIndexOf(lines[0] ?? "")) : 0;
  let count = 0;
  while (count < lines.length && held[start + count] === lines[count]) count += 1;
  return { start, count };
}

/** Judges a file that does not reach its binding's hash. One that ends before a summary has nothing of use. */
export function stateOfShortFile(held: readonly string[], expected: Expected): TranscriptState {
  const { start, count } = overlapOf(held, expected);
  if (count === 0 && expected.isPartial) return "missing";
  return start + count === held.length ? "intact" : "diverged";
}

/** Gives a test for whether a model id belongs to this provider. */
export function isModelOf(provider: string): (model: string) => boolean {
  return (model) => splitModelId(model).provider === provider;
}

export function contextAsProse(branch: readonly Entry[], isTarget: (model: string) => boolean): string {
  return proseOf(contextOf(branch, isTarget).map(({ message }) => message));
}

/** Makes the summary that replaces everything before a prompt with pasted prose, for one model only. */
export function proseSummary(prose: string, model: Model, promptId: string): Message {
  return { ...textMessage("summary", prose), onlyFor: model.id, keepFrom: promptId };
}

/** Tells whether a text is too long for the model's window, however well it tokenizes. */
export function exceedsWindow(chars: number, { contextTokens }: Model): boolean {
  return chars > contextTokens * limits.mostCharsPerToken;
}

export function clearEntry(): NewEntry {
  return { message: { role: "clear", blocks: [] } };
}

export function noticeEntry(text: string): NewEntry {
  return { message: textMessage("notice", text) };
}

/** The entry takes the prompt's id, which tells the engine that the running turn has taken the prompt in. */
export function steeringEntry(prompt: Prompt): NewEntry {
  return { id: prompt.id, message: messageOfPrompt(prompt) };
}

export function attachedText({ name = "" }: FileBlock, text: string): string {
  return `The attached file ${name}:\n\n${text}`;
}

/** Turns a record's inline file into a block, and adds its bytes to `files` for the engine to store. */
export function extractFile(base64: string, mediaType: string, files: Uint8Array[]): FileBlock {
  const bytes = Buffer.from(base64, "base64");
  files.push(bytes);
  return { type: "file", hash: sha256(bytes), mediaType };
}

/** A refresh of the cache asks this, so that the answer costs next to nothing. */
export const refreshQuestion = "Reply with only: ok";

export const noTokens = tokensFromTotal({});

/** Converts the counts of an API whose input total includes the cached tokens, which ours does not. */
export function tokensFromTotal(
  counts: Partial<Record<"total" | "cacheRead" | "cacheWrite" | "output", number>>,
): TokenCounts {
  const { total = 0, cacheRead = 0, cacheWrite = 0, output = 0 } = counts;
  return {
    inputTokens: Math.max(0, total - cacheRead - cacheWrite),
    cacheReadTokens: cacheRead,
    cacheWriteTokens: cacheWrite,
    outputTokens: output,
  };
}
