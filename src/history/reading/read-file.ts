import type { Damage } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { hasBadBytes, readRecords, readText } from "./json-lines.ts";
import { withholdSurplusFiles } from "./media.ts";
import { type Format, isConversation, type Opening, type Transcript, type TranscriptReader } from "./transcript.ts";

export type Identity =
  | { kind: "transcript"; format: Format; opening: Opening; hasMessages: boolean }
  | { kind: "archive" }
  | { kind: "empty" }
  | { kind: "other" };

const signOfTranscript = /"(parentUuid|sessionId|leafUuid|snapshot|payload|instructions)"|"type": ?"(user|assistant)"/;
/** A tool such as jq may have put the keys in another order. */
const startOfArchive = /^\s*\{\s*"(format|version|project|chat|branches|turns|entries|files)"/;
const markOfArchive = /(?<!\\)"format"\s*:\s*"throughline-chat"/;

/** Tells what a file is from its content. A transcript is read no further than its first message. */
export async function identify(path: string): Promise<Identity> {
  const text = readText(path, limits.firstReadBytes);
  try {
    return await identifyBy(path, (await text.next()).value ?? "", text);
  } finally {
    await text.return(undefined);
  }
}

async function identifyBy(path: string, start: string, rest: AsyncIterable<string>): Promise<Identity> {
  if (startOfArchive.test(start) && (await hasMarkOfArchive(path))) return { kind: "archive" };
  const longerStart = signOfTranscript.test(start) ? start : await readStart(path, limits.identifyBytes);
  if (!signOfTranscript.test(longerStart)) return { kind: longerStart.trim() === "" ? "empty" : "other" };

  let format: Format | undefined;
  let reader: TranscriptReader | undefined;
  let records = 0;
  const damage: Damage[] = [];
  for await (const batch of readRecords(joined(start, rest), damage)) {
    for (const record of batch) {
      format ??= [codex, claudeCode].find((each) => each.recognises(record));
      reader ??= format?.newReader();
      reader?.add(record);
      const known = reader?.opening();
      if (format && known?.isComplete) return { kind: "transcript", format, opening: known.opening, hasMessages: true };
    }
    records += batch.length;
    if (!format && records + damage.length > limits.identifyLines) break;
  }
  if (!format || !reader) return { kind: "other" };
  const hasMessages = reader.finish().branches.some(({ entries }) => entries.some(isConversation));
  return { kind: "transcript", format, opening: reader.opening().opening, hasMessages };
}

async function* joined(start: string, rest: AsyncIterable<string>): AsyncGenerator<string> {
  yield start;
  yield* rest;
}

async function readStart(path: string, bytes: number): Promise<string> {
  for await (const piece of readText(path, bytes)) return piece;
  return "";
}

async function hasMarkOfArchive(path: string): Promise<boolean> {
  let previous = "";
  for await (const piece of readText(path)) {
    if (markOfArchive.test(previous + piece)) return true;
    previous = piece;
  }
  return false;
}

/** Reads a whole transcript, and calls `throttle` between pieces. What cannot be read is added to `damage`. */
export async function readTranscript(
  path: string,
  format: Format,
  damage: Damage[],
  throttle: () => Promise<void>,
): Promise<Transcript> {
  const reader = format.newReader();
  let doubtfulLine: number | undefined;
  for await (const records of readRecords(readText(path), damage)) {
    for (const record of records) reader.add(record);
    doubtfulLine ??= records.find(({ json }) => json.includes("\ufffd"))?.line;
    await throttle();
  }
  if (doubtfulLine !== undefined && (await hasBadBytes(path))) {
    const detail = "The file is not UTF-8 from here on, and such bytes were read as \ufffd. Save it as UTF-8.";
    damage.push({ line: doubtfulLine, detail });
  }
  const transcript = reader.finish();
  withholdSurplusFiles(transcript.branches.flatMap(({ entries }) => entries));
  return transcript;
}
