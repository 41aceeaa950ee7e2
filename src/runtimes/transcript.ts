import { sha256 } from "../base/digest.ts";
import type { Entry, NewEntry } from "../chat/entry.ts";
import { limits } from "../chat/limits.ts";
import { type FileBlock, type Message, textMessage } from "../chat/message.ts";
import { type Model, splitModelId } from "../chat/model.ts";
import { messageOfPrompt, type Prompt, type TokenCounts } from "../chat/turn.ts";
import { contextOf } from "../continuity/context.ts";
import { proseOf } from "../continuity/prose.ts";
import type { SessionStart } from "./runtime.ts";

// Every runtime translates between the log and its own transcript. This file holds the steps that they share.

/** Extends a transcript's running hash by one line. An empty transcript has the hash "". */
export function nextHash(transcriptHash: string, line: string): string {
  return sha256(transcriptHash + line);
}

/** The prompt is left out because the session sends it itself. */
export async function historyWithoutPrompt({ host, promptId }: SessionStart): Promise<Entry[]> {
  return (await host.history()).filter(({ id }) => id !== promptId);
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
