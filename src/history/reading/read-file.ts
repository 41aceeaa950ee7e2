import type { Damage } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { readRecords, readText } from "./json-lines.ts";
import { withholdSurplusFiles } from "./media.ts";
import type { Format, Opening, Transcript, TranscriptReader } from "./transcript.ts";

export type Identity =
  | { kind: "transcript"; format: Format; opening: Opening; hasMessages: boolean }
  | { kind: "archive" }
  | { kind: "empty" }
  | { kind: "other" };

/** Tells what a file is from its content, and reads no further than its first message. */
export async function identify(path: string): Promise<Identity> {
  let start = "";
  let format: Format | undefined;
  let reader: TranscriptReader | undefined;
  let unrecognised = 0;
  const damage: Damage[] = [];

  async function* textWhilePromising(): AsyncGenerator<string> {
    for await (const piece of readText(path, limits.firstReadBytes)) {
      if (start.length < limits.identifyChars && !format) start += piece;
      if (isArchive(start) || (!format && start.length >= limits.identifyChars && !/"(type|timestamp)"/.test(start)))
        return;
      yield piece;
    }
  }

  for await (const records of readRecords(textWhilePromising(), damage)) {
    for (const record of records) {
      format ??= [codex, claudeCode].find((each) => each.recognises(record));
      reader ??= format?.newReader();
      reader?.add(record);
      const known = reader?.opening();
      if (format && known?.isComplete) return { kind: "transcript", format, opening: known.opening, hasMessages: true };
    }
    unrecognised += records.length;
    if (!format && unrecognised + damage.length > limits.identifyLines) break;
  }
  if (format && reader) return { kind: "transcript", format, opening: reader.opening().opening, hasMessages: false };
  if (isArchive(start)) return { kind: "archive" };
  return { kind: start.trim() === "" ? "empty" : "other" };
}

function isArchive(start: string): boolean {
  return /^\s*\{\s*"format"\s*:\s*"throughline-chat"/.test(start);
}

/** Reads a whole transcript, and calls `pace` between pieces. What cannot be read is added to `damage`. */
export async function readTranscript(
  path: string,
  format: Format,
  damage: Damage[],
  pace: () => Promise<void>,
): Promise<Transcript> {
  const reader = format.newReader();
  for await (const records of readRecords(readText(path), damage)) {
    for (const record of records) reader.add(record);
    await pace();
  }
  const transcript = reader.finish();
  withholdSurplusFiles(transcript.branches.flatMap(({ entries }) => entries));
  return transcript;
}
