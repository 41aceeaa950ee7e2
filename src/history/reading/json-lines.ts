import type { Damage } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { decodeChunks, encodingOf } from "../../text/decoding.ts";
import { BrokenCompression, decompressed, isCompressed, readChunks } from "./file-bytes.ts";
import type { Position } from "./format.ts";
import { type FoundRecord, parseRecord, salvage } from "./salvage.ts";

export interface LineRecord extends FoundRecord {
  line: number;
}

export function readText(path: string, firstBytes: number = limits.readBytes): AsyncGenerator<string> {
  return decodeChunks(decompressed(readChunks(path, firstBytes)));
}

/** Tells bytes that are no text from a U+FFFD that was written as such, as in the output of many a tool. */
export async function hasBadBytes(path: string): Promise<boolean> {
  try {
    for await (const _ of decodeChunks(decompressed(readChunks(path, limits.readBytes)), true));
    return false;
  } catch (error) {
    if (error instanceof TypeError) return true;
    if (error instanceof BrokenCompression) return false;
    throw error;
  }
}

/** A JSON Lines file that is read on from where the last read ended. */
export class LineFile {
  constructor(
    private readonly path: string,
    private readonly damage: Damage[],
    public position: Position | null = { bytes: 0, line: 1 },
  ) {}

  async *read({ isGrowing = false, firstBytes = limits.readBytes as number } = {}): AsyncGenerator<LineRecord[]> {
    if (!this.position) throw new Error("This file can only be read from its start.");
    const { path, damage } = this;
    const from = this.position;
    let [end, lineStart, isPlain] = [from.bytes, from.bytes, true];
    async function* measured(): AsyncGenerator<Uint8Array> {
      for await (const chunk of readChunks(path, firstBytes, from.bytes)) {
        if (end === 0) isPlain = !isCompressed(chunk) && encodingOf(chunk) === "utf-8";
        const lineEnd = chunk.lastIndexOf(10);
        if (lineEnd !== -1) lineStart = end + lineEnd + 1;
        end += chunk.length;
        yield chunk;
      }
    }
    const lines = new Lines(damage, from.line);
    try {
      for await (const piece of decodeChunks(decompressed(measured()))) yield lines.add(piece);
    } catch (error) {
      if (!(error instanceof BrokenCompression)) throw error;
      damage.push({ line: lines.line, detail: `${error.message} The lines before this one were kept.` });
      this.position = null;
      return;
    }
    const last = isGrowing && isPlain && !lines.endsWhole() ? [] : lines.end();
    this.position = isPlain ? { bytes: last.length > 0 ? end : lineStart, line: lines.line } : null;
    yield last;
  }
}

/** Splits a text that arrives in pieces into records. Only a line feed ends a line: U+2028 may stand inside a record. */
export class Lines {
  private unfinished: string | null = "";

  constructor(
    private readonly damage: Damage[],
    public line = 1,
  ) {}

  add(piece: string): LineRecord[] {
    const records: LineRecord[] = [];
    for (const [index, part] of piece.split("\n").entries()) {
      if (index > 0) {
        readLine(this.unfinished, this.line++, records, this.damage);
        this.unfinished = "";
      }
      const { unfinished } = this;
      this.unfinished = unfinished !== null && unfinished.length < limits.lineChars ? unfinished + part : null;
    }
    return records;
  }

  /** Returns whether the last line is a whole record that lacks only its line feed. */
  endsWhole(): boolean {
    const text = this.unfinished?.trim() ?? "";
    return text.endsWith("}") && parseRecord(text) !== null;
  }

  /** Gives the records of a last line that has no end. */
  end(): LineRecord[] {
    const records: LineRecord[] = [];
    readLine(this.unfinished, this.line, records, this.damage);
    return records;
  }
}

function readLine(text: string | null, line: number, records: LineRecord[], damage: Damage[]): void {
  if (text === null) {
    damage.push({ line, detail: `The line has more than ${limits.lineChars} characters, and was left out.` });
    return;
  }
  const json = text.trim();
  if (json === "") return;
  const whole = parseRecord(json);
  const found = whole ? { records: [whole], lost: false } : salvage(json);
  for (const { fields, json } of found.records) records.push({ fields, json, line });
  if (!found.lost) return;
  const rest = found.records.length > 0 ? " The whole records on its line were kept." : "";
  damage.push({ line, detail: `A record is cut off or is not JSON, and was left out.${rest}` });
}
