import { setTimeout as delay } from "node:timers/promises";
import type { NewEntry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import { Gaps } from "./gaps.ts";
import { type ApiError, isInterruptionNote, readRecord, runtimeId, type TranscriptRecord } from "./records.ts";
import type { Steering } from "./steering.ts";
import { nextHash } from "./transcript-file.ts";

/** Turns the records that the SDK mirrors from a live process into entries. */
export class Mirror {
  /** The prompt whose own record has not come yet. */
  awaitedPrompt: string | null = null;
  /** Set when we interrupt the binary over an API error: its note that the user did so would be untrue. */
  dropsInterruption = false;
  /** That of the last prompted turn. */
  steering: Steering | null = null;
  /** Of the last request that failed. */
  apiError: ApiError | undefined;
  readonly gaps = new Gaps();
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
    const entries = records.flatMap((record): NewEntry[] => {
      const json = JSON.stringify(record);
      const native = { runtime: runtimeId, json, id: record.uuid, path };
      if (path !== undefined) return [{ ...this.readSubagent(record, path), native }];
      if (record.subtype === "api_error") this.apiError = record.error;
      const lost = this.gaps.noteMirrored(record, this.awaitedPrompt);
      this.dropping ||= this.dropsInterruption && isInterruptionNote(record);
      if (this.dropping) return [];
      const [steered, entry] = [this.steering?.takenIn(record) ?? [], this.readMain(record)];
      if (this.gaps.isFound) return [...lost, ...steered, ...(entry.message ? [entry] : [])];
      if (record.uuid !== undefined) this.transcriptHash = nextHash(this.transcriptHash, json);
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
