import { setTimeout as delay } from "node:timers/promises";
import type { NewEntry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import type { Prompt } from "../../chat/turn.ts";
import { steeringEntry } from "../transcript.ts";
import {
  type ApiError,
  isInterruptionNote,
  readRecord,
  runtimeId,
  type TranscriptRecord,
  withoutCacheMark,
} from "./records.ts";
import { unrecordedPrompt } from "./render.ts";
import { hashRecord } from "./transcript-file.ts";

/** Turns the records that the SDK mirrors from a live process into entries. */
export class Mirror {
  /** This prompt's own record has not arrived yet. */
  awaitedPrompt: string | null = null;
  /** This is set when we interrupt the binary over an API error: its note that the user did so would be untrue. */
  dropsInterruption = false;
  /** Only a new process can be rid of half a reply that the binary has recorded, and that would end its subagents. */
  keepsBrokenReply = false;
  /** Such a reply and all after it are left out of the log, so this process must not go on. */
  hasDroppedReply = false;
  /** This belongs to the last prompted turn. */
  steering: Steering | null = null;
  /** This is the error of the last request that failed. */
  apiError: ApiError | undefined;
  readonly missing = new MissingRecords();
  private apiErrorId: string | undefined;
  private dropping = false;
  private readonly openCalls = new Set<string>();
  private keepFrom: string | undefined;
  private readonly callOfSubagent = new Map<string, string>();

  constructor(public transcriptHash: string) {}

  /** The subagent's path ends in its id, which the message that announces its task also names. */
  noteSubagent(agentId: string, callId: string): void {
    this.callOfSubagent.set(`subagents/agent-${agentId}`, callId);
  }

  /** Resolves once a tool call's record has come, or when it clearly will not. */
  async recorded(callId: string): Promise<void> {
    const giveUpAt = performance.now() + limits.mirrorLagMs;
    while (!this.openCalls.has(callId) && performance.now() < giveUpAt) await delay(10);
  }

  toEntries(records: readonly TranscriptRecord[], path: string | undefined): NewEntry[] {
    const entries = records.flatMap((record, index): NewEntry[] => {
      const json = JSON.stringify(withoutCacheMark(record));
      const native = { runtime: runtimeId, json, id: record.uuid, path };
      if (path !== undefined) return [{ ...this.readSubagent(record, path), native }];
      if (record.subtype === "api_error") [this.apiError, this.apiErrorId] = [record.error, record.uuid];
      const lost = this.missing.noteMirrored(record, this.awaitedPrompt);
      // If it is interrupted between two tries, the binary first records the reply that had broken off.
      const isBrokenReply = record.isAbortedMidStream === true && record.parentUuid === this.apiErrorId;
      this.dropping ||= this.dropsInterruption && (isBrokenReply || isInterruptionNote(record));
      this.hasDroppedReply ||= !this.dropping && !this.keepsBrokenReply && isGivenUpReply(records, index);
      this.dropping ||= this.hasDroppedReply;
      if (this.dropping) return [];
      const [steered, entry] = [this.steering?.takenIn(record) ?? [], this.readMain(record)];
      if (this.missing.hasAny) return [...lost, ...steered, ...(entry.message ? [entry] : [])];
      if (record.uuid !== undefined) this.transcriptHash = hashRecord(this.transcriptHash, json);
      return [...steered, { ...entry, native }];
    });
    for (const block of entries.flatMap(({ message }) => message?.blocks ?? [])) {
      if (block.type === "tool_call") this.openCalls.add(block.id);
      if (block.type === "tool_result") this.openCalls.delete(block.callId);
    }
    return entries;
  }

  private readMain(record: TranscriptRecord): NewEntry {
    if (record.uuid === this.awaitedPrompt) this.awaitedPrompt = null;
    if (record.subtype === "compact_boundary") this.keepFrom = record.compactMetadata?.preservedSegment?.headUuid;
    const { message, files } = readRecord(record);
    if (message?.role === "summary") return { message: { ...message, keepFrom: this.keepFrom } };
    // Prompts are in the log already.
    return message?.role === "user" ? { files } : { message, files };
  }

  private readSubagent(record: TranscriptRecord, path: string): NewEntry {
    if (record.type === "agent_metadata" && record.toolUseId) this.callOfSubagent.set(path, record.toolUseId);
    const parentCallId = this.callOfSubagent.get(path);
    const { message, files } = readRecord(record);
    const isShown = parentCallId !== undefined && (message?.role === "assistant" || message?.role === "tool");
    return { parentCallId, message: isShown ? message : undefined, files };
  }
}

/** A binary that gives up on a stream, as after two truncated ones, records the half reply and then an error. */
function isGivenUpReply(records: readonly TranscriptRecord[], index: number): boolean {
  if (!records[index]?.isAbortedMidStream) return false;
  const next = records.slice(index).find(({ message, isAbortedMidStream }) => message && !isAbortedMidStream);
  return next?.isApiErrorMessage === true;
}

/** A transcript that lacks part of the conversation gets this hash, which no file matches. */
export const incompleteHash = "gap";

/**
 * The binary mirrors a record only once it has written it, and on a full disk it goes on in silence. This notices what
 * is missing, and makes up for it from the messages that the binary streamed.
 */
class MissingRecords {
  /** Once a record is missing, the chain is broken and the transcript cannot be resumed. */
  hasAny = false;
  private readonly mirrored = new Set<string>();
  private readonly awaited = new Map<string, NewEntry>();

  noteStreamed(record: TranscriptRecord): void {
    if (record.uuid === undefined || this.mirrored.has(record.uuid)) return;
    const entry = readRecord(record);
    if (entry.message?.role === "assistant" || entry.message?.role === "tool") this.awaited.set(record.uuid, entry);
  }

  /** Gives what was lost before this record. */
  noteMirrored({ uuid, parentUuid }: TranscriptRecord, awaitedPrompt: string | null): NewEntry[] {
    if (uuid === undefined) return [];
    // A resumed session's first record has a parent that an earlier process wrote.
    const mayBeOld = this.mirrored.size === 0 && parentUuid !== awaitedPrompt;
    this.hasAny ||= Boolean(parentUuid) && !this.mirrored.has(parentUuid ?? "") && !mayBeOld;
    this.mirrored.add(uuid);
    const lost = this.hasAny && this.awaited.has(uuid) ? this.takeUpTo(uuid) : [];
    this.awaited.delete(uuid);
    return lost;
  }

  /** Gives the records that never arrived. The binary mirrors all that it can before it reports a turn's success. */
  takeLost(): NewEntry[] {
    this.hasAny ||= this.awaited.size > 0;
    return this.takeUpTo(null);
  }

  /** A turn that was cut short may never record what it streamed, so that does not count as missing. */
  forgetStreamed(): void {
    this.awaited.clear();
  }

  private takeUpTo(end: string | null): NewEntry[] {
    const lost: NewEntry[] = [];
    for (const [uuid, entry] of this.awaited) {
      if (uuid === end) break;
      this.awaited.delete(uuid);
      lost.push(entry);
    }
    return lost;
  }
}

/**
 * Hands one turn's steering prompts to the binary, one at a time: the binary would merge several into a single record.
 */
export class Steering {
  private readonly offered = new Set<string>();
  private readonly waiting: Prompt[] = [];
  private sent: Prompt | null = null;
  private hasEnded = false;

  constructor(private readonly write: (prompt: Prompt) => void) {}

  /** The binary holds a prompt that it has not recorded, and would go on with it. */
  get isOpen(): boolean {
    return this.sent !== null;
  }

  offer(prompt: Prompt): void {
    if (this.offered.has(prompt.id)) return;
    this.offered.add(prompt.id);
    this.waiting.push(prompt);
    if (!this.sent) this.sendNext();
  }

  /** Between tool calls the binary records a prompt as an attachment, and after the last as a message of its own. */
  takenIn({ uuid, attachment }: TranscriptRecord): NewEntry[] {
    return this.sent?.id === (attachment?.source_uuid ?? uuid ?? "") ? this.take(!attachment) : [];
  }

  commandEnded(id: string): void {
    this.hasEnded ||= id === this.sent?.id;
  }

  /** Call once the mirror has caught up. A prompt that a hook blocked has ended with no record. */
  takenUnrecorded(): NewEntry[] {
    return this.hasEnded ? this.take(false) : [];
  }

  private take(hasOwnRecord: boolean): NewEntry[] {
    const prompt = this.sent;
    if (!prompt) return [];
    this.sendNext();
    const entry = steeringEntry(prompt);
    return hasOwnRecord ? [entry] : [entry, { native: unrecordedPrompt(prompt.id) }];
  }

  private sendNext(): void {
    this.hasEnded = false;
    this.sent = this.waiting.shift() ?? null;
    if (this.sent) this.write(this.sent);
  }
}
