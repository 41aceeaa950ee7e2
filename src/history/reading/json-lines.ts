import { open } from "node:fs/promises";
import type { Damage } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { decodeChunks } from "../../text/decoding.ts";
import { type FoundRecord, parseRecord, salvage } from "./salvage.ts";

export interface LineRecord extends FoundRecord {
  line: number;
}

export function readText(path: string, firstBytes: number = limits.readBytes): AsyncGenerator<string> {
  return decodeChunks(readChunks(path, firstBytes));
}

/** Tells bytes that are no text from a U+FFFD that was written as such, as in the output of many a tool. */
export async function hasBadBytes(path: string): Promise<boolean> {
  try {
    for await (const _ of decodeChunks(readChunks(path, limits.readBytes), true));
    return false;
  } catch (error) {
    if (error instanceof TypeError) return true;
    throw error;
  }
}

async function* readChunks(path: string, firstBytes: number): AsyncGenerator<Uint8Array> {
  const file = await open(path, "r");
  try {
    for (let size = firstBytes; ; size = limits.readBytes) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size), 0, size);
      if (bytesRead === 0) break;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

/**
 * Yields the records of a JSON Lines text, in batches. Only a line feed ends a line: U+2028 may stand inside a record.
 */
export async function* readRecords(text: AsyncIterable<string>, damage: Damage[]): AsyncGenerator<LineRecord[]> {
  let line = 1;
  let unfinished: string | null = "";
  for await (const piece of text) {
    const records: LineRecord[] = [];
    for (const [index, part] of piece.split("\n").entries()) {
      if (index > 0) {
        readLine(unfinished, line++, records, damage);
        unfinished = "";
      }
      unfinished = unfinished !== null && unfinished.length < limits.lineChars ? unfinished + part : null;
    }
    yield records;
  }
  const last: LineRecord[] = [];
  readLine(unfinished, line, last, damage);
  yield last;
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
  for (const record of found.records) records.push({ ...record, line });
  if (!found.lost) return;
  const rest = found.records.length > 0 ? " The whole records on its line were kept." : "";
  damage.push({ line, detail: `A record is cut off or is not JSON, and was left out.${rest}` });
}
