import type { NewEntry } from "../../chat/entry.ts";
import { type Message, textMessage } from "../../chat/message.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import type { TerminalTurn } from "../runtime.ts";
import { Mirror } from "./mirror.ts";
import { readRecord, type TranscriptRecord } from "./records.ts";

/** What a terminal wrote to one transcript: to the copy, or to one that it began itself. */
export interface TerminalFile {
  text: string;
  isCopy: boolean;
}

type TerminalRecord = TranscriptRecord & {
  attachment?: { type?: string; prompt?: unknown };
  message?: { id?: string; usage?: Record<string, number | undefined> };
};

/** Divides a terminal's records into turns. They stay verbatim, so the provider's cache of them holds. */
export function turnsOf(copied: string, files: readonly TerminalFile[]): TerminalTurn[] {
  const known = new Set(recordsOf(copied).flatMap(({ uuid }) => uuid ?? []));
  const mirror = new Mirror("");
  const turns: { entries: NewEntry[]; requests: Map<string | undefined, TokenCounts> }[] = [];
  let pending: NewEntry[] = [];
  for (const { text, isCopy } of files) {
    const records = recordsOf(text);
    const first = records.find(({ uuid }) => uuid !== undefined)?.uuid;
    // A fork of the session repeats its records. /clear starts with none of them.
    if (!isCopy && first && !known.has(first)) pending.push({ message: { role: "clear", blocks: [] } });
    for (const record of records) {
      if (record.uuid !== undefined && known.has(record.uuid)) continue;
      if (record.uuid !== undefined) known.add(record.uuid);
      const { message } = readRecord(record);
      const isPrompt = message?.role === "user";
      if (isPrompt) pending.push({ id: record.uuid, message });
      pending.push(...mirror.toEntries([record], undefined).map((entry) => withSteering(entry, record)));
      const startsTurn = isPrompt || (turns.length === 0 && message && message.role !== "notice");
      if (startsTurn) turns.push({ entries: [], requests: new Map() });
      const turn = turns.at(-1);
      if (!turn) continue;
      for (const entry of pending) turn.entries.push(entry);
      pending = [];
      if (message?.role === "assistant") turn.requests.set(record.message?.id, tokensOf(record));
    }
  }
  return turns.map(({ entries, requests }) => ({ entries, requests: [...requests.values()] }));
}

/** A line that a kill tore, or that is no record, costs only itself. */
function recordsOf(text: string): TerminalRecord[] {
  return text.split("\n").flatMap((line) => {
    try {
      const record = JSON.parse(line.trim());
      return typeof record?.type === "string" ? [record] : [];
    } catch {
      return [];
    }
  });
}

/** What was typed while the agent worked is recorded as an attachment, which other providers must see too. */
function withSteering(entry: NewEntry, { attachment }: TerminalRecord): NewEntry {
  if (attachment?.type !== "queued_command" || typeof attachment.prompt !== "string") return entry;
  const role: Message["role"] = attachment.prompt.startsWith("<task-notification>") ? "context" : "user";
  return { ...entry, message: textMessage(role, attachment.prompt) };
}

function tokensOf({ message }: TerminalRecord): TokenCounts {
  const usage = message?.usage ?? {};
  return {
    inputTokens: usage.input_tokens ?? 0,
    cacheReadTokens: usage.cache_read_input_tokens ?? 0,
    cacheWriteTokens: usage.cache_creation_input_tokens ?? 0,
    outputTokens: usage.output_tokens ?? 0,
  };
}
