import { type BranchReader, belongsToSubagent, type Entry, type EntryOutline } from "../chat/entry.ts";
import { limits } from "../chat/limits.ts";
import { proseOfBlock } from "./prose.ts";

/** What one consumer needs of a branch. */
export interface ContextQuery {
  /** The model's window. */
  contextTokens: number;
  /** Whether a summary that was made for one model's window applies. */
  isTarget(model: string): boolean;
  /** Whether to read an entry's native record. `keptBy` is set for the entries before a summary that keeps them. */
  needsRecord?(outline: EntryOutline, keptBy: Entry | undefined): boolean;
  /** Whether to read a subagent's entry, which no model is sent. */
  needsSubagent?(outline: EntryOutline): boolean;
  /** Whether an entry that was read is of any use. */
  keeps?(entry: Entry): boolean;
  /** Whether the runtime's history starts afresh at this record. Entries are offered newest first. */
  startsAt?(entry: Entry): boolean;
}

export interface ContextRead {
  /** The end of the branch, oldest first, without the entries that the query has no use for. */
  entries: Entry[];
  /** The size of their messages as prose. */
  chars: number;
  /** The context is far too large to be sent, and its oldest part was not read. */
  isCut: boolean;
}

/**
 * Reads a branch back to where the model's context starts: the last clear, or the first entry that the newest summary
 * keeps. `contextOf` gives the same for these entries as for the whole branch, unless they were cut.
 */
export async function readContext(branch: BranchReader, query: ContextQuery, fromId?: string): Promise<ContextRead> {
  const collected = new Collector(branch, query);
  for await (const outlines of branch.outlines(fromId)) {
    for await (const entry of collected.read(outlines)) {
      const { role, onlyFor } = (!belongsToSubagent(entry) && entry.message) || {};
      const isSummary = role === "summary" && (!onlyFor || query.isTarget(onlyFor));
      if (isSummary) await collected.readKept(entry);
      if (isSummary || role === "clear" || query.startsAt?.(entry)) return collected.result(false);
      if (collected.isFull && entry.parentId !== null) return collected.result(true);
    }
  }
  return collected.result(false);
}

class Collector {
  private readonly entries: Entry[] = [];
  private readonly size = { messages: 0, chars: 0, recordChars: 0, subagentChars: 0 };
  private lacksRecord = false;

  constructor(
    private readonly branch: BranchReader,
    private readonly query: ContextQuery,
  ) {}

  private get mostMessages(): number {
    return Math.max(limits.contextMessages, this.query.contextTokens / limits.leastTokensPerMessage);
  }

  get isFull(): boolean {
    const { messages, chars, recordChars } = this.size;
    const mostChars = Math.max(limits.contextChars, this.query.contextTokens * limits.mostCharsPerToken);
    return messages > this.mostMessages || chars > mostChars || recordChars > limits.contextRecordChars;
  }

  result(isCut: boolean): ContextRead {
    return { entries: this.entries.reverse(), chars: this.size.chars, isCut: isCut || this.lacksRecord };
  }

  async *read(outlines: readonly EntryOutline[], keptBy?: Entry): AsyncGenerator<Entry> {
    const needsRecord = (outline: EntryOutline): boolean => {
      // A summary has nothing more to give up, so its kept entries do without records that are too large.
      if (keptBy && this.size.recordChars > limits.contextRecordChars) return false;
      return this.query.needsRecord?.(outline, keptBy) ?? false;
    };
    const keepFrom = keptBy?.message?.keepFrom;
    const wanted = outlines.filter((outline) => {
      if (outline.isSubagent) return this.query.needsSubagent?.(outline);
      return outline.messageBytes > 0 || needsRecord(outline) || (keepFrom && isNamed(outline, keepFrom));
    });
    const tooLarge = new Set(wanted.filter((it) => isTooLarge(it) && needsRecord(it)).map(({ id }) => id));
    for await (const entry of this.branch.load(wanted, needsRecord)) {
      this.lacksRecord ||= !keptBy && tooLarge.has(entry.id) && !belongsToSubagent(entry);
      if (this.query.keeps?.(entry) === false) continue;
      this.add(entry);
      yield entry;
    }
  }

  async readKept(summary: Entry): Promise<void> {
    const most = summary.native ? limits.preservedMessages : this.mostMessages;
    for await (const _ of this.read(await findKept(this.branch, summary, most), summary));
  }

  private add(entry: Entry): void {
    const { size } = this;
    const { message, native } = entry;
    if (belongsToSubagent(entry)) {
      size.subagentChars += native?.json.length ?? 0;
      if (size.subagentChars <= limits.contextSubagentChars || !native?.json) this.entries.push(entry);
      return;
    }
    size.recordChars += native?.json.length ?? 0;
    // Thinking goes back to a model only from its own records.
    const blocks = message?.blocks.filter(({ type }) => type !== "thinking") ?? [];
    this.entries.push(
      message && blocks.length < message.blocks.length ? { ...entry, message: { ...message, blocks } } : entry,
    );
    if (!message || message.role === "notice") return;
    size.messages += 1;
    for (const block of blocks) size.chars += proseOfBlock(block).length;
  }
}

/** An entry of this size would hold up the server for too long, so its record is never read. */
function isTooLarge({ messageBytes, recordBytes }: EntryOutline): boolean {
  return Math.max(messageBytes, recordBytes) > limits.entryBytes;
}

function isNamed({ id, nativeId }: EntryOutline, name: string): boolean {
  return id === name || nativeId === name;
}

/** The entries that a summary keeps, newest first. There are none if it names an entry that is not among `most`. */
async function findKept(branch: BranchReader, { message, parentId }: Entry, most: number): Promise<EntryOutline[]> {
  if (!message?.keepFrom || parentId === null) return [];
  const passed: EntryOutline[] = [];
  let [count, messages] = [0, 0];
  for await (const outlines of branch.outlines(parentId)) {
    for (const outline of outlines) {
      // A prompt has the same name as the runtime's copy of it, which follows soon after. The prompt counts.
      if (count > 0 ? passed.length - count >= limits.sliceRows : messages > most) return passed.slice(0, count);
      passed.push(outline);
      if (outline.id === message.keepFrom) return passed;
      if (isNamed(outline, message.keepFrom)) count = passed.length;
      if (outline.messageBytes > 0 && !outline.isSubagent) messages += 1;
    }
  }
  return passed.slice(0, count);
}

interface Search {
  fromId?: string;
  reads(outline: EntryOutline): boolean;
  needsRecord?(outline: EntryOutline): boolean;
  endsBefore?(outline: EntryOutline): boolean;
}

/** Gives the chosen entries of a branch, newest first. It holds only a page of them at a time. */
export async function* searchBranch(branch: BranchReader, search: Search): AsyncGenerator<Entry> {
  const { fromId, reads, needsRecord = () => false, endsBefore = () => false } = search;
  for await (const outlines of branch.outlines(fromId)) {
    const end = outlines.findIndex(endsBefore);
    yield* branch.load(outlines.slice(0, end === -1 ? undefined : end).filter(reads), needsRecord);
    if (end !== -1) return;
  }
}

/** A branch that goes on with entries that are not stored. Without `stored`, they are the whole branch. */
export function branchWith(added: readonly Entry[], stored?: BranchReader): BranchReader {
  const byId = new Map(added.map((entry) => [entry.id, entry]));
  const outlines = added.map(outlineOf);
  return {
    async *outlines(fromId = added.at(-1)?.id) {
      const count = outlines.findIndex(({ id }) => id === fromId) + 1;
      if (count > 0) yield outlines.slice(0, count).reverse();
      if (stored) yield* stored.outlines(count > 0 ? undefined : fromId);
    },
    async *load(wanted, needsRecord) {
      for (const outline of wanted) {
        const entry = byId.get(outline.id);
        if (entry)
          yield !entry.native || needsRecord(outline) ? entry : { ...entry, native: { ...entry.native, json: "" } };
      }
      if (stored)
        yield* stored.load(
          wanted.filter(({ id }) => !byId.has(id)),
          needsRecord,
        );
    },
  };
}

function outlineOf(entry: Entry): EntryOutline {
  const { id, turnId, message, native } = entry;
  return {
    id,
    turnId,
    runtime: native?.runtime ?? null,
    nativeId: native?.id ?? null,
    isSubagent: belongsToSubagent(entry),
    messageBytes: message ? JSON.stringify(message).length : 0,
    recordBytes: native?.json.length ?? 0,
  };
}
