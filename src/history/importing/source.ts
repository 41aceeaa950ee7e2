import { stripVTControlCharacters as plain } from "node:util";
import { digest } from "../../base/digest.ts";
import { oneLine, shorten } from "../../base/text.ts";
import { titleFrom } from "../../chat/chat.ts";
import type { Damage } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { textOf } from "../../chat/message.ts";
import { withoutDate } from "../../chat/model.ts";
import type { FileOutcome } from "../../store/history/imports.ts";
import { now } from "../../store/schema/tables.ts";
import { readTranscript } from "../reading/read-file.ts";
import { SubagentMerger } from "../reading/subagents.ts";
import {
  isConversation,
  type SourceBranch,
  type SourceEntry,
  type Subagent,
  type Transcript,
} from "../reading/transcript.ts";
import type { Job } from "./job.ts";
import type { ImportScan, TranscriptFile } from "./scan.ts";

/** One chat as its files hold it. */
export class Source {
  readonly entries: SourceEntry[];
  /** It is undefined if the file holds no conversation. */
  readonly first: SourceEntry | undefined;
  /** It is the same for every copy of this conversation, however far each has got. */
  readonly identity: string;
  private readonly parts: TranscriptFile[];
  private readonly merger: SubagentMerger;

  static async read(job: Job, scan: ImportScan, found: TranscriptFile): Promise<Source> {
    const damage: Damage[] = [];
    const transcript = await readTranscript(found.file, found.format, damage, job.throttle);
    return new Source(job, scan, found, transcript, new Map([[found.file, damage]]));
  }

  private constructor(
    private readonly job: Job,
    private readonly scan: ImportScan,
    readonly found: TranscriptFile,
    readonly transcript: Transcript,
    private readonly damage: Map<string, Damage[]>,
  ) {
    this.entries = transcript.branches.flatMap(({ entries }) => entries);
    this.first = this.entries.find(isConversation);
    const session = transcript.sessionIds.at(-1) ?? this.first?.at;
    this.identity = digest(found.format.runtime, session, this.first?.key, textOf(this.first?.message?.blocks ?? []));
    this.parts = scan.subagentsOf(transcript.sessionIds);
    this.merger = new SubagentMerger([...this.parts.map((part) => this.subagentIn(part)), ...transcript.subagents]);
  }

  get title(): string {
    const { title, live } = this.transcript;
    const { titles } = this.scan;
    const given = title ?? titles.get(live.entries.findLast(({ key }) => titles.has(key))?.key ?? "") ?? "";
    const prompts = this.entries.filter(({ message }) => message?.role === "user");
    // A bare command such as /init says little of the chat that follows it.
    const prompt = prompts.find(({ message }) => !/^\/\S+$/.test(textOf(message?.blocks ?? []))) ?? this.first;
    // An editor puts what it has open ahead of what was typed.
    const typed = prompt?.message?.blocks.filter((block) => block.type !== "text" || !block.text.startsWith("<ide_"));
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

  /** A branch's entries with those of its subagents. Each branch can be gone through once, and in order. */
  async *entriesOf(branch: SourceBranch): AsyncGenerator<SourceEntry> {
    yield* this.merger.merge(branch.entries);
    if (branch === this.transcript.branches.at(-1)) yield* this.merger.rest();
  }

  /** Lists the outcomes of the chat's own file, and of those of its subagents. */
  outcomes(outcome: FileOutcome["outcome"], reason: string, chatId?: string): FileOutcome[] {
    const of = ({ file, stamp }: TranscriptFile): Omit<FileOutcome, "outcome" | "reason"> => ({
      file,
      stamp,
      chatId,
      damage: this.damage.get(file)?.slice(0, limits.reportedDamage),
    });
    const parts = outcome === "failed" || outcome === "empty" ? [] : this.parts;
    return [{ ...of(this.found), outcome, reason }, ...parts.map((part) => ({ ...of(part), ...partOf(this.found) }))];
  }

  private subagentIn({ file, format, opening }: TranscriptFile): Subagent {
    const read = async (): Promise<SourceEntry[]> => {
      const damage: Damage[] = [];
      this.damage.set(file, damage);
      const { branches, subagents } = await readTranscript(file, format, damage, this.job.throttle);
      // Claude Code marks every record of such a file as a sidechain's, and Codex none.
      const marked = await Promise.all(subagents.map((subagent) => subagent.read()));
      return [...branches.map(({ entries }) => entries), ...marked].flat();
    };
    return { id: "", ...opening.subagent, read };
  }
}

export function partOf({ file }: TranscriptFile): Pick<FileOutcome, "outcome" | "reason"> {
  return { outcome: "part", reason: `Part of another chat: a subagent of ${file}.` };
}
