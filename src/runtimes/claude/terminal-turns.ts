import type { NewEntry } from "../../chat/entry.ts";
import { type Message, textMessage } from "../../chat/message.ts";
import type { TerminalTurn } from "../runtime.ts";
import { clearEntry } from "../transcript.ts";
import { Mirror } from "./mirror.ts";
import { readRecord, runtimeId, type TranscriptRecord } from "./records.ts";
import { type ApiUsage, tokensOf } from "./usage-tally.ts";

/** A terminal wrote this to one transcript: to the copy, or to one that it began itself. */
export interface TerminalFile {
  text: string;
  isCopy: boolean;
}

type TerminalRecord = TranscriptRecord & {
  timestamp?: string;
  attachment?: { type?: string; prompt?: unknown };
  message?: { id?: string; usage?: ApiUsage };
};

/** A reply is spread over several records with one id, and the last holds all of its usage. */
type Requests = Map<string | undefined, TerminalTurn["requests"][number]>;

function noteRequest(requests: Requests, { type, message }: TerminalRecord, main: boolean): void {
  // The binary words API errors and fillers as replies of a model named <synthetic>.
  if (type !== "assistant" || !message?.usage || message.model === "<synthetic>") return;
  requests.set(message.id, { model: `${runtimeId}/${message.model}`, tokens: tokensOf(message.usage), main });
}

/** Divides a terminal's records into turns. They stay verbatim, so the provider's cache of them holds. */
export function turnsOf(
  copied: string,
  files: readonly TerminalFile[],
  subagents: readonly string[] = [],
): TerminalTurn[] {
  const known = new Set(recordsOf(copied).flatMap(({ uuid }) => uuid ?? []));
  const mirror = new Mirror("");
  const branch = new Branch();
  for (const record of recordsOf(copied)) branch.add(record);
  const turns: (Omit<TerminalTurn, "requests"> & { requests: Requests; at: string })[] = [];
  let pending: NewEntry[] = [];
  for (const { text, isCopy } of files) {
    const records = recordsOf(text);
    const first = records.find(({ uuid }) => uuid !== undefined)?.uuid;
    // A fork of the session repeats its records. /clear starts with none of them.
    if (!isCopy && first && !known.has(first)) {
      pending.push(clearEntry());
      branch.clear();
    }
    for (const record of records) {
      if (record.uuid !== undefined && known.has(record.uuid)) continue;
      if (record.uuid !== undefined) known.add(record.uuid);
      const { message } = readRecord(record);
      const isPrompt = message?.role === "user";
      if (isPrompt) pending.push({ id: record.uuid, message });
      const rewind = branch.add(record);
      // The records between the prompt and the last message that stays are left behind with the abandoned turns.
      const kept = rewind ? { ...record, parentUuid: rewind.after } : record;
      pending.push(...mirror.toEntries([kept], undefined).map((entry) => withSteering(entry, record)));
      const startsTurn = isPrompt || (turns.length === 0 && message && message.role !== "notice");
      if (startsTurn)
        turns.push({ entries: [], requests: new Map(), replaces: rewind?.prompt, at: record.timestamp ?? "" });
      const turn = turns.at(-1);
      if (!turn) continue;
      for (const entry of pending) turn.entries.push(entry);
      pending = [];
      noteRequest(turn.requests, record, true);
    }
  }
  // A subagent is charged to the turn that was the latest when it replied. Older replies came with the copy.
  for (const record of subagents.flatMap(recordsOf)) {
    const turn = turns.findLast(({ at }) => at !== "" && at <= (record.timestamp ?? ""));
    if (turn && !turn.requests.get(record.message?.id)?.main) noteRequest(turn.requests, record, false);
  }
  return turns.map(({ at, ...turn }) => ({ ...turn, requests: [...turn.requests.values()] }));
}

/** Tracks the messages that the terminal goes on from. A /rewind shows only in the parent of the prompt after it. */
class Branch {
  private readonly parents = new Map<string, string | null | undefined>();
  private messages: { uuid: string; isPrompt: boolean }[] = [];
  private readonly indexes = new Map<string, number>();

  clear(): void {
    this.messages = [];
  }

  /** For a prompt that follows a rewind, gives the first prompt that it abandons and the last message that stays. */
  add(record: TerminalRecord): { prompt: string; after: string | null } | undefined {
    const { uuid, parentUuid } = record;
    if (uuid === undefined) return;
    this.parents.set(uuid, parentUuid);
    const role = readRecord(record).message?.role;
    if (!role || role === "notice") return;
    const kept = role === "user" ? this.countUpTo(parentUuid) : this.messages.length;
    const prompt = this.messages.slice(kept).find(({ isPrompt }) => isPrompt)?.uuid;
    if (prompt) this.messages.length = kept;
    const after = this.messages.at(-1)?.uuid ?? null;
    this.indexes.set(uuid, this.messages.push({ uuid, isPrompt: role === "user" }) - 1);
    return prompt ? { prompt, after } : undefined;
  }

  /** Counts the messages that lead to a record. Where a lost line breaks the chain, all of them count. */
  private countUpTo(start: string | null | undefined): number {
    const seen = new Set<string>();
    let uuid = start;
    for (; uuid && !seen.has(uuid); uuid = this.parents.get(uuid)) {
      const index = this.indexes.get(uuid);
      if (index !== undefined) return this.messages[index]?.uuid === uuid ? index + 1 : this.messages.length;
      seen.add(uuid);
    }
    return uuid === null ? 0 : this.messages.length;
  }
}

/** Skips a line that a kill cut short or that is no record, and keeps the others. */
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
