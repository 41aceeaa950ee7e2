import { z } from "zod";
import { type BranchReader, type Entry, type EntryOutline, isImported } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import { type ContextQuery, type ContextRead, readContext, searchBranch } from "../../continuity/branch.ts";
import { isModelOf } from "../transcript.ts";
import { keptLine, parseRecord } from "./records.ts";
import { importedRuntime, recordsRefused } from "./render.ts";

/** Reads the part of a branch that a thread is written from. */
export async function readHistory(branch: BranchReader, runtime: string, contextTokens = 0): Promise<ContextRead> {
  let isRefused = false;
  const query: ContextQuery = {
    contextTokens,
    isTarget: isModelOf(runtime),
    needsRecord: (outline, keptBy) =>
      [runtime, importedRuntime].includes(outline.runtime ?? "") && !keptBy && !isRefused,
    keeps(entry) {
      const json = entry.native?.json ?? "";
      const record = !entry.message && !isHeader(entry) && parseRecord(json);
      return !record || keptLine(json, record) !== null;
    },
    startsAt(entry) {
      isRefused ||= entry.native?.json === recordsRefused;
      return (
        !isRefused && isCompaction(entry) && Boolean(parseRecord(entry.native?.json ?? "")?.payload.replacement_history)
      );
    },
  };
  const context = await readContext(branch, query);
  const [first] = context.entries;
  if (isRefused || !first?.parentId || !isCompaction(first)) return context;
  // Codex takes its settings from the turn that it compacted in, and its older versions also the earlier prompts.
  const earlier = await readContext(branch, query, first.parentId);
  return { ...context, entries: [...earlier.entries, ...context.entries] };
}

function isCompaction({ native }: Entry): boolean {
  return native?.json.slice(0, 100).includes('"type":"compacted"') ?? false;
}

export function isHeader({ native }: Entry): boolean {
  return native?.json.slice(0, 100).includes('"session_meta"') ?? false;
}

export function headerOf(threadId: string): string {
  return JSON.stringify({ type: "session_meta", payload: { id: threadId } });
}

/** The id under which the chat first ran on Codex, if it ever did. */
export async function findThreadId(branch: BranchReader, runtime: string): Promise<string | undefined> {
  const headerBytes = headerOf("0".repeat(36)).length;
  let lastImported: EntryOutline | undefined;
  const own = searchBranch(branch, {
    reads: (outline) => outline.runtime === runtime && outline.recordBytes === headerBytes,
    needsRecord: () => true,
    endsBefore(outline) {
      if (isImported(outline)) lastImported = outline;
      return lastImported !== undefined;
    },
  });
  for await (const entry of own) if (isHeader(entry)) return threadIdIn(entry);
  if (lastImported?.runtime !== importedRuntime) return undefined;

  let oldest: EntryOutline[] = [];
  for await (const outlines of branch.outlines(lastImported.id))
    oldest = [...oldest, ...outlines].slice(-limits.sliceRows);
  const candidates = oldest.reverse().filter(({ messageBytes, isSubagent }) => messageBytes === 0 && !isSubagent);
  for await (const entry of branch.load(candidates, () => true)) if (isHeader(entry)) return threadIdIn(entry);
  return undefined;
}

function threadIdIn({ native }: Entry): string | undefined {
  return z.uuid().safeParse(parseRecord(native?.json ?? "")?.payload.id).data;
}
