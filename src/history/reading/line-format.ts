import { limits } from "../../chat/limits.ts";
import type { Fields } from "./fields.ts";
import type { FileStart, Format, Position, ReadContext, Session, SessionReader } from "./format.ts";
import { hasBadBytes, LineFile, type LineRecord, Lines } from "./json-lines.ts";
import { parseRecord } from "./salvage.ts";
import { Tally } from "./tally.ts";
import { isConversation, type Opening, type SourceEntry, type Transcript } from "./transcript.ts";

/** A format that keeps each session in a JSON Lines file of its own. */
export interface LineFormat extends Omit<Format, "list" | "open"> {
  /** A file whose start does not match this is not parsed. */
  sign: RegExp;
  recognises(record: LineRecord): boolean;
  newReader(): RecordReader;
  /** The counter gets each record. It shares no rule with the reader, or it would share its mistakes. */
  newCounter(tally: Tally): (record: Fields) => void;
  /** Yields the records that a session takes over from other files. They are read ahead of its own. */
  inherited?(session: Session, context: ReadContext): AsyncIterable<LineRecord[]>;
}

export interface RecordReader {
  /** Gives the entries that it made or changed. From then on they may hold only an outline of their content. */
  add(record: LineRecord): SourceEntry | SourceEntry[] | undefined;
  /** Returns what is known so far, and whether the records to come can add to it. */
  opening(): { opening: Opening; isComplete: boolean };
  /** More records may be added after this. */
  finish(): Transcript;
}

export function lineFormat(format: LineFormat): Format {
  const { runtime, name, usualPaths, pathsBeside } = format;
  return {
    runtime,
    name,
    usualPaths,
    pathsBeside,
    list: (file) => listSession(format, file),
    open: (session, context) => new LineReader(format, session, context),
  };
}

/** Reads no further than the first message. */
async function listSession(format: LineFormat, file: FileStart): Promise<Session[] | null> {
  const { path, text } = file;
  if (!format.sign.test(text)) return null;
  let reader: RecordReader | undefined;
  for await (const batch of firstRecords(file)) {
    for (const record of batch) {
      if (!reader && format.recognises(record)) reader = format.newReader();
      if (!reader && record.line > limits.identifyLines) return null;
      reader?.add(record);
      const known = reader?.opening();
      if (known?.isComplete) return [{ path, opening: known.opening, hasMessages: true }];
    }
  }
  if (!reader) return null;
  const hasMessages = reader.finish().branches.some(({ entries }) => entries.some(isConversation));
  return [{ path, opening: reader.opening().opening, hasMessages }];
}

/** The first few lines mostly tell all, so those that were read already are parsed one by one. */
async function* firstRecords({ path, text }: FileStart): AsyncGenerator<LineRecord[]> {
  const known = new Lines([]);
  for (const [line] of text.matchAll(/[^\n]*\n/gy)) yield known.add(line);
  for await (const batch of new LineFile(path, []).read({ firstBytes: limits.firstReadBytes }))
    yield batch.filter(({ line }) => line >= known.line);
}

class LineReader implements SessionReader {
  readonly tally = new Tally();
  private readonly reader: RecordReader;
  private readonly count: (record: Fields) => void;
  private readonly file: LineFile;
  private hasBegun = false;

  constructor(
    private readonly format: LineFormat,
    private readonly session: Session,
    private readonly context: ReadContext,
  ) {
    this.reader = format.newReader();
    this.count = format.newCounter(this.tally);
    this.file = new LineFile(session.path, context.damage, context.resume?.position);
  }

  get position(): Position | null {
    return this.file.position;
  }

  async read({ isGrowing = false } = {}): Promise<void> {
    const isFromStart = this.position?.bytes === 0;
    if (!this.hasBegun) for await (const records of this.earlierRecords()) await this.add(records);
    this.hasBegun = true;
    let doubtfulLine: number | undefined;
    for await (const records of this.file.read({ isGrowing })) {
      doubtfulLine ??= records.find(({ json }) => json.includes("\ufffd"))?.line;
      await this.add(records);
    }
    if (isFromStart && doubtfulLine !== undefined && (await hasBadBytes(this.session.path))) {
      const detail = "The file is not UTF-8 from here on, and such bytes were read as \ufffd. Save it as UTF-8.";
      this.context.damage.push({ line: doubtfulLine, detail });
    }
  }

  transcript(): Transcript {
    return this.reader.finish();
  }

  private async *earlierRecords(): AsyncGenerator<LineRecord[]> {
    const { format, session, context } = this;
    if (!context.resume) return yield* format.inherited?.(session, context) ?? [];
    for await (const json of context.resume.records) {
      const record = parseRecord(json);
      if (record) yield [{ ...record, line: 0 }];
    }
  }

  private async add(records: LineRecord[]): Promise<void> {
    for (const record of records) {
      this.count(record.fields);
      const made = this.reader.add(record) ?? [];
      for (const entry of Array.isArray(made) ? made : [made]) this.context.spool.hold(entry);
    }
    await this.context.throttle();
  }
}
