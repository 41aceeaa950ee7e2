import { derivedUuid } from "../../base/digest.ts";
import { belongsToSubagent, type Entry, type NativeRecord } from "../../chat/entry.ts";
import type { Block } from "../../chat/message.ts";
import type { ContextRead } from "../../continuity/branch.ts";
import { contextOf, type SpokenEntry } from "../../continuity/context.ts";
import { type RepairedMessage, repair } from "../../continuity/repair.ts";
import { anthropicTarget, isImage } from "../../continuity/targets.ts";
import type { EngineCallbacks } from "../runtime.ts";
import { attachedText, isModelOf, throttle } from "../transcript.ts";
import { type ApiBlock, runtimeId } from "./records.ts";

/** This marker of ours says that the session restarted here with the history as prose. No transcript holds it. */
export const freshStart: NativeRecord = { runtime: runtimeId, json: '{"type":"throughline-fresh-start"}' };

/**
 * This marker of ours says that the binary handled a prompt but recorded no message for it, as when a hook blocks it.
 */
export function unrecordedPrompt(id: string): NativeRecord {
  return { runtime: runtimeId, json: '{"type":"throughline-unrecorded-prompt"}', id };
}

/** The binary would add a restored cost-state to its running totals, from which we take each turn's usage. */
export function isLeftOut(json: string): boolean {
  return json.startsWith('{"type":"throughline-') || json.startsWith('{"type":"cost-state"');
}

export interface History extends ContextRead {
  /** Finds the newest summary before these entries that the binary did not write. Made-up ids depend on it. */
  earlierSummaryId(): Promise<string | null>;
}

interface Line {
  json: string;
  /** The line is a link in the conversation's chain of records, and not bookkeeping. */
  chained: boolean;
  isMessage: boolean;
}

export interface Transcript {
  lines: Line[];
  /** Subagents' records are keyed by their path under the session's folder. */
  subagents: Map<string, string[]>;
  /** A summary has replaced the branch's start, so the lines begin later than those of an older file. */
  isPartial: boolean;
}

export const isClaudeModel = isModelOf(runtimeId);

export function startsAfresh({ message, native }: Entry): boolean {
  return message?.role === "clear" || native?.json === freshStart.json;
}

/** A summary that Claude is to see, and that the binary did not write here. */
export function isForeignSummary({ message, native }: Entry): boolean {
  return (
    native?.runtime !== runtimeId && message?.role === "summary" && (!message.onlyFor || isClaudeModel(message.onlyFor))
  );
}

/**
 * Writes a history as a transcript: the binary's own records byte for byte, and everything else as the records that it
 * would have written. The same branch always gives the same bytes, and a longer one only adds to them, except at a summary.
 */
export async function render(history: History, readFile: EngineCallbacks["readFile"]): Promise<Transcript> {
  const entries = history.entries.slice(history.entries.findLastIndex(startsAfresh) + 1);
  const recordedAt = new Map<string | undefined, number>();
  for (const [at, { native }] of entries.entries()) if (native?.runtime === runtimeId) recordedAt.set(native.id, at);
  const spoken = new Set<Entry>(
    contextOf(
      entries.filter(({ message }) => message?.role !== "summary"),
      isClaudeModel,
    ),
  );
  const chain = new Chain(readFile, history.earlierSummaryId, entries.findLast(isForeignSummary));
  let foreign: SpokenEntry[] = [];

  for (const [at, entry] of entries.entries()) {
    const { message, native } = entry;
    if (native?.runtime === runtimeId) {
      if (foreign.length > 0) await chain.addForeign(foreign.splice(0));
      chain.addNative(entry, native);
    } else if (isForeignSummary(entry)) {
      await throttle.pass();
      await chain.addForeign(foreign);
      chain.restartAt(entry);
      foreign = contextOf(entries.slice(0, at + 1), isClaudeModel).filter(({ id }) => (recordedAt.get(id) ?? -1) < at);
    } else if (message && spoken.has(entry) && !recordedAt.has(entry.id)) {
      foreign.push(entry as SpokenEntry);
    }
  }
  await chain.addForeign(foreign);
  const { lines, subagents } = chain;
  return { lines, subagents, isPartial: entries.some(({ message }) => message?.role === "summary") };
}

class Chain {
  readonly lines: Line[] = [];
  readonly subagents = new Map<string, string[]>();
  private readonly usedToolIds = new Set<string>();
  private parentUuid: string | null = null;
  /** After a summary, the entries that it keeps are written a second time and need new ids. */
  private summaryId: string | null | undefined;

  constructor(
    private readonly readFile: EngineCallbacks["readFile"],
    private readonly earlierSummaryId: History["earlierSummaryId"],
    /** The binary reads nothing before this summary's boundary, so until then only tool ids are noted. */
    private awaited: Entry | undefined,
  ) {}

  addNative(entry: Entry, { json, id, path }: NativeRecord): void {
    if (path !== undefined && json) {
      const records = this.subagents.get(path) ?? [];
      records.push(json);
      this.subagents.set(path, records);
    }
    if (belongsToSubagent(entry) || isLeftOut(json)) return;
    if (!this.awaited && json)
      this.lines.push({ json, chained: id !== undefined, isMessage: entry.message !== undefined });
    this.parentUuid = id ?? this.parentUuid;
    for (const block of entry.message?.blocks ?? []) if (block.type === "tool_call") this.usedToolIds.add(block.id);
  }

  async addForeign(entries: SpokenEntry[]): Promise<void> {
    for (const repaired of repair(entries, anthropicTarget, this.usedToolIds)) {
      if (this.awaited) continue;
      await throttle.pass();
      if (this.summaryId === undefined) this.summaryId = await this.earlierSummaryId();
      const { entry, role } = repaired;
      const keepsId = role === entry.message.role && !this.summaryId;
      const uuid = keepsId ? entry.id : derivedUuid(entry.id, role, this.summaryId);
      const message = apiMessageOf(repaired, uuid, await toApiContent(repaired.blocks, this.readFile));
      this.link({ type: role === "assistant" ? role : "user", message }, uuid, entry, true);
    }
  }

  restartAt(summary: Entry): void {
    if (summary !== this.awaited) return;
    this.awaited = undefined;
    this.parentUuid = null;
    this.summaryId = summary.id;
    const boundary = {
      type: "system",
      subtype: "compact_boundary",
      compactMetadata: { trigger: "auto", preTokens: 0 },
    };
    this.link(boundary, summary.id, summary, false);
  }

  private link(fields: object, uuid: string, { createdAt }: Entry, isMessage: boolean): void {
    const record = { parentUuid: this.parentUuid, isSidechain: false, ...fields, uuid, timestamp: createdAt };
    this.lines.push({ json: JSON.stringify(record), chained: true, isMessage });
    this.parentUuid = uuid;
  }
}

function apiMessageOf({ role, blocks, entry }: RepairedMessage, uuid: string, content: object[]): object {
  if (role !== "assistant") return { role: "user", content };
  const stop_reason = blocks.some((block) => block.type === "tool_call") ? "tool_use" : "end_turn";
  const usage = { input_tokens: 0, output_tokens: 0 };
  return {
    id: `msg_${uuid}`,
    type: "message",
    role,
    model: entry.message.model ?? "unknown",
    content,
    stop_reason,
    usage,
  };
}

/** Converts neutral blocks to the Messages API's form. */
export async function toApiContent(
  blocks: readonly Block[],
  readFile: EngineCallbacks["readFile"],
): Promise<ApiBlock[]> {
  const content: ApiBlock[] = [];
  for (const block of blocks)
    content.push("text" in block ? { type: "text", text: block.text } : await toApiBlock(block, readFile));
  return content;
}

async function toApiBlock(
  block: Exclude<Block, { text: string }>,
  readFile: EngineCallbacks["readFile"],
): Promise<ApiBlock> {
  switch (block.type) {
    case "tool_call":
      return { type: "tool_use", id: block.id, name: block.name, input: block.input };
    case "tool_result": {
      const content = await toApiContent(block.content, readFile);
      return { type: "tool_result", tool_use_id: block.callId, content, is_error: block.isError };
    }
    case "file": {
      const content = Buffer.from(await readFile(block.hash));
      if (block.mediaType === "text/plain") {
        return { type: "text", text: attachedText(block, content.toString()) };
      }
      const source = { type: "base64", media_type: block.mediaType, data: content.toString("base64") };
      return { type: isImage(block) ? "image" : "document", source };
    }
  }
}
