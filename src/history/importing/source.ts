import { stripVTControlCharacters as plain } from "node:util";
import { digest } from "../../base/digest.ts";
import { oneLine, shorten } from "../../base/text.ts";
import { titleFrom } from "../../chat/chat.ts";
import type { Counts, Damage } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { textOf } from "../../chat/message.ts";
import { withoutDate } from "../../chat/model.ts";
import type { FileOutcome } from "../../store/history/imports.ts";
import { now } from "../../store/schema/tables.ts";
import type { ReadContext, SessionReader } from "../reading/format.ts";
import { withholdSurplusFiles } from "../reading/media.ts";
import { type Spool, wholeEntry } from "../reading/spool.ts";
import { SubagentMerger } from "../reading/subagents.ts";
import {
  isConversation,
  type SourceBranch,
  type SourceEntry,
  type Subagent,
  type Transcript,
} from "../reading/transcript.ts";
import { Shown } from "./check.ts";
import type { Job } from "./job.ts";
import type { ImportScan, TranscriptFile } from "./scan.ts";

/** What the other files say of a chat. */
interface Related extends Pick<ImportScan, "subagentsOf" | "titles" | "folders"> {
  /** Gives the reader of a subagent's file that has been read already. */
  readerOf?(part: TranscriptFile): SessionReader | undefined;
}

/** One chat as its files hold it. */
export class Source {
  readonly entries: SourceEntry[];
  /** It is undefined if the file holds no conversation. */
  readonly first: SourceEntry | undefined;
  /** It is the same for every copy of this conversation, however far each has got. */
  readonly identity: string;
  private readonly parts: TranscriptFile[];
  readonly transcript: Transcript;
  private readonly damage = new Map<string, Damage[]>();
  private merger = new SubagentMerger([]);
  private shown = new Shown();
  private readonly countsOfParts = new Map<string, Counts>();

  /** The source can be used until the spool is closed. */
  static async read(job: Job, scan: ImportScan, found: TranscriptFile, spool: Spool): Promise<Source> {
    const context = { throttle: job.throttle, damage: [], spool, pathOf: (id: string) => scan.paths.get(id) };
    const reader = found.format.open(found, context);
    await reader.read();
    return new Source(scan, found, reader, context);
  }

  /** It takes what the reader has read so far. */
  constructor(
    private readonly scan: Related,
    readonly found: TranscriptFile,
    readonly reader: SessionReader,
    private readonly context: ReadContext,
  ) {
    this.transcript = reader.transcript();
    const { branches, sessionIds } = this.transcript;
    const { gap } = this.transcript;
    this.damage.set(found.file, gap ? [{ line: 1, detail: gap }, ...context.damage] : context.damage);
    this.entries = branches.flatMap(({ entries }) => entries);
    withholdSurplusFiles(this.entries);
    // A fork is the same chat whether or not its parent's file is there.
    const first = this.entries.find((entry) => isConversation(entry) && !entry.isInherited);
    this.first = first && wholeEntry(first);
    const session = sessionIds.at(-1) ?? this.first?.at;
    this.identity = digest(found.format.runtime, session, this.first?.key, textOf(this.first?.message?.blocks ?? []));
    this.parts = scan.subagentsOf(sessionIds);
  }

  get givenTitle(): string | undefined {
    return this.found.opening.title ?? this.transcript.title;
  }

  get isNamedByUser(): boolean {
    return this.found.opening.title !== undefined || this.transcript.titledByUser;
  }

  get title(): string {
    const { live } = this.transcript;
    const { titles } = this.scan;
    const given = this.givenTitle ?? titles.get(live.entries.findLast(({ key }) => titles.has(key))?.key ?? "") ?? "";
    const prompts = this.entries.filter(({ message, isInherited }) => message?.role === "user" && !isInherited);
    // A bare command such as /init says little of the chat that follows it.
    const prompt = prompts.find(({ message }) => !/^\/\S+$/.test(textOf(message?.blocks ?? []))) ?? this.first;
    // An editor puts what it has open ahead of what was typed.
    const typed = (prompt && wholeEntry(prompt))?.message?.blocks.filter(
      (block) => block.type !== "text" || !block.text.startsWith("<ide_"),
    );
    return shorten(oneLine(plain(given)), limits.labelChars) || titleFrom(plain(textOf(typed ?? [])));
  }

  /** The working folders of all the chats that are being imported. */
  get neighbours(): readonly string[] {
    return this.scan.folders;
  }

  /** Returns the model that answered last. */
  get model(): string | undefined {
    const last = this.entries.findLast(({ message }) => message?.model)?.message?.model;
    return last && withoutDate(last);
  }

  get times(): { createdAt: string; updatedAt: string } {
    const createdAt = this.first?.at ?? this.entries.find(({ at }) => at)?.at ?? now();
    const later = (latest: string, { at, message }: SourceEntry): string =>
      message && at && at > latest ? at : latest;
    return { createdAt, updatedAt: this.entries.reduce(later, createdAt) };
  }

  /** Yields a branch's entries, which may be outlines, with those of its subagents. Go through the branches in order. */
  async *entriesOf(branch: SourceBranch): AsyncGenerator<SourceEntry> {
    const { branches, subagents } = this.transcript;
    if (branch === branches[0]) {
      this.merger = new SubagentMerger([...this.parts.map((part) => this.subagentIn(part)), ...subagents]);
      this.shown = new Shown();
    }
    for (const entries of [this.merger.merge(branch.entries), branch === branches.at(-1) ? this.merger.rest() : []]) {
      for await (const entry of entries) {
        this.shown.add(entry, branch);
        yield entry;
      }
    }
  }

  /** Lists the outcomes of the chat's own file, and of those of its subagents. Go through its entries first. */
  outcomes(outcome: FileOutcome["outcome"], reason: string, chatId?: string): FileOutcome[] {
    const of = ({ file, stamp }: TranscriptFile): Omit<FileOutcome, "outcome" | "reason"> => ({
      file,
      stamp,
      chatId,
      damage: this.damage.get(file)?.slice(0, limits.reportedDamage),
    });
    const parts = outcome === "failed" || outcome === "empty" ? [] : this.parts;
    const check = chatId ? this.shown.check([this.reader.tally.counts, ...this.countsOfParts.values()]) : undefined;
    // A file that lacks its start is read again each time, since that may have turned up.
    const stamp = this.transcript.gap ? "" : this.found.stamp;
    return [
      { ...of(this.found), stamp, outcome, reason, check },
      ...parts.map((part) => ({ ...of(part), ...partOf(this.found) })),
    ];
  }

  private subagentIn(part: TranscriptFile): Subagent {
    const read = async (): Promise<SourceEntry[]> => {
      const damage: Damage[] = [];
      this.damage.set(part.file, damage);
      const known = this.scan.readerOf?.(part);
      const reader = known ?? part.format.open(part, { ...this.context, damage, resume: undefined });
      if (!known) await reader.read();
      this.countsOfParts.set(part.file, { ...reader.tally.counts, prompts: 0 });
      const { branches, subagents } = reader.transcript();
      // Claude Code marks every record of such a file as a sidechain's, and Codex none.
      const marked = await Promise.all(subagents.map((subagent) => subagent.read()));
      return [...branches.map(({ entries }) => entries), ...marked].flat();
    };
    return { id: "", ...part.opening.subagent, read };
  }
}

export function partOf({ file }: TranscriptFile): Pick<FileOutcome, "outcome" | "reason"> {
  return { outcome: "part", reason: `Part of another chat: a subagent of ${file}.` };
}
