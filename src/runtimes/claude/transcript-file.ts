import { constants, existsSync, statSync } from "node:fs";
import { mkdir, open, readFile, realpath, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { pathInside } from "../../base/paths.ts";
import { limits } from "../../chat/limits.ts";
import type { TranscriptState } from "../../continuity/planner.ts";
import type { Session } from "../runtime.ts";
import { saveFile } from "../tools/no-links.ts";
import { inSlices, nextHash, overlapOf, stateOfShortFile, throttle } from "../transcript.ts";
import { withoutCacheMark } from "./records.ts";
import { isLeftOut, type Transcript } from "./render.ts";

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_TRUNC, O_WRONLY } = constants;

/** A sandboxed command may outlive its agent, and put a link in a transcript's place at any time. */
export const noLink = O_NOFOLLOW | O_NONBLOCK;

export function writeTranscript(path: string, data: Parameters<typeof writeFile>[1]): Promise<void> {
  return writeFile(path, data, { flag: O_WRONLY | O_CREAT | O_TRUNC | noLink, mode: 0o600 });
}

/** Only the records that are chained by their ids count towards the hash. */
export function hashRecord(transcriptHash: string, json: string): string {
  return nextHash(transcriptHash, canonical(json));
}

/** A file may hold a cache mark, which is no part of the history. */
function canonical(json: string): string {
  return wellFormed(json.includes('"cache_control"') ? JSON.stringify(withoutCacheMark(JSON.parse(json))) : json);
}

/** The binary mirrors half an emoji as it is, but writes it to its file as a replacement character. */
function wellFormed(json: string): string {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, (escaped) => (escaped === "\\\\" ? escaped : "\ufffd"));
}

interface Link {
  json: string;
  transcriptHash: string;
  /** These are the byte offsets at which the record's line ends, and at which the bookkeeping after it does. */
  end: number;
  endOfBookkeeping: number;
}

interface Scan {
  links: Link[];
  /** A whole line is not a record. `links` stops before it. */
  broken: boolean;
  /** The file starts with a BOM, behind which the binary would not see its first record. */
  hasBom: boolean;
  /** It was not read, because writing the context again from the log is less work. */
  isLarge?: boolean;
}

/** Reads a transcript's chain. A last line with no newline was torn by a crash, and is passed over. */
async function scan(path: string): Promise<Scan | "missing"> {
  let bytes: Buffer;
  try {
    if ((await stat(path)).size > limits.heldTranscriptBytes)
      return { links: [], broken: false, hasBom: false, isLarge: true };
    bytes = await readFile(path);
  } catch (error) {
    return codeOf(error) === "ENOENT" ? "missing" : { links: [], broken: true, hasBom: false };
  }
  const result: Scan = { links: [], broken: false, hasBom: bytes[0] === 0xef };
  for (let start = 0, end = bytes.indexOf("\n") + 1; end > 0; start = end, end = bytes.indexOf("\n", end) + 1) {
    await throttle.pass();
    const line = bytes.toString("utf8", start, end).trim();
    const record = line ? parseRecord(line) : {};
    if (!record) return { ...result, broken: true };
    const last = result.links.at(-1);
    if (record.uuid !== undefined) {
      // The log holds what the SDK parsed, so compare in that form and not in the binary's choice of escapes.
      const json = JSON.stringify(record);
      result.links.push({
        json,
        transcriptHash: hashRecord(last?.transcriptHash ?? "", json),
        end,
        endOfBookkeeping: end,
      });
    } else if (last?.endOfBookkeeping === start && !isLeftOut(line)) last.endOfBookkeeping = end;
  }
  return result;
}

export function parseRecord(line: string): { uuid?: unknown; slug?: unknown } | null {
  try {
    const record: unknown = JSON.parse(line);
    return typeof record === "object" ? record : null;
  } catch {
    return null;
  }
}

function comparable(lines: readonly { json: string }[]): string[] {
  return lines.map(({ json }) => canonical(json));
}

/** This remembers where the last inspection found its hash, so that the next start need not read the file again. */
let lastFound = { cacheKey: "", end: 0 };

function cacheKeyOf(path: string, transcriptHash: string): string {
  const stats = existsSync(path) ? statSync(path, { throwIfNoEntry: false, bigint: true }) : undefined;
  return [path, transcriptHash, stats?.ino, stats?.size, stats?.ctimeNs].join();
}

function endOfHash(found: Scan | "missing", transcriptHash: string): number | undefined {
  if (found === "missing" || found.hasBom) return undefined;
  return found.links.findLast((link) => link.transcriptHash === transcriptHash)?.endOfBookkeeping;
}

/** The log is read, through `expected`, only when the file does not reach the hash. */
export async function inspectFile(
  path: string,
  transcriptHash: string,
  expected: () => Promise<Transcript>,
): Promise<TranscriptState> {
  if (transcriptHash === "") return "intact";
  const cacheKey = cacheKeyOf(path, transcriptHash);
  const found = await scan(path);
  if (found === "missing") return found;
  if (found.isLarge) return "intact";
  const end = endOfHash(found, transcriptHash);
  if (end !== undefined) lastFound = { cacheKey, end };
  if (found.links.some((link) => link.transcriptHash === transcriptHash)) return "intact";
  if (found.broken || found.links.length === 0) return "diverged";
  const { lines, isPartial } = await expected();
  return stateOfShortFile(comparable(found.links), {
    lines: comparable(lines.filter((line) => line.chained)),
    isPartial,
  });
}

/** Cuts off whatever follows the hash. Returns false if the file does not reach it. */
export async function cutAtHash(path: string, transcriptHash: string): Promise<boolean> {
  const end =
    lastFound.cacheKey === cacheKeyOf(path, transcriptHash)
      ? lastFound.end
      : endOfHash(await scan(path), transcriptHash);
  return end !== undefined && cutAndAppend(path, end, []);
}

/** Returns false if the file was pruned meanwhile, or is a link. It is not created again, or only its end would be resumed. */
async function cutAndAppend(path: string, end: number, lines: string[]): Promise<boolean> {
  try {
    const file = await open(path, O_WRONLY | O_APPEND | noLink);
    try {
      await file.truncate(end);
      if (lines.length > 0) await writeFile(file, inSlices(lines));
    } finally {
      await file.close();
    }
    return true;
  } catch (error) {
    if (codeOf(error) === "ELOOP") await rm(path, { force: true });
    else if (codeOf(error) !== "ENOENT") throw error;
    return false;
  }
}

/** Keeps as much of the file as agrees with the transcript, and appends the rest. An empty transcript is no file. */
export async function syncFile(path: string, transcript: Transcript): Promise<Session["written"]> {
  const found = await scan(path);
  const links = found === "missing" || found.hasBom ? [] : found.links;
  const chained = transcript.lines.filter((line) => line.chained);
  const expected = { lines: links.length > 0 ? comparable(chained) : [], isPartial: transcript.isPartial };
  const { start, count: shared } = overlapOf(comparable(links), expected);
  const [lastLink, lastLine] = shared > 0 ? [links[start + shared - 1], chained[shared - 1]] : [];

  if (!lastLink) await rm(path, { force: true, recursive: true });
  if (chained.length === 0) return { messages: 0, bytes: 0, transcriptHash: "" };

  const missing = transcript.lines.slice(lastLine ? transcript.lines.indexOf(lastLine) + 1 : 0);
  const text = missing.map(({ json }) => json);
  if (!lastLink) {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await writeTranscript(path, inSlices(text));
    await writeSubagents(join(await realpath(dirname(path)), basename(path, ".jsonl")), transcript);
  } else if (!(await cutAndAppend(path, lastLink.end, text))) return syncFile(path, transcript);
  const unhashed = chained.slice(shared);
  let transcriptHash = lastLink?.transcriptHash ?? "";
  let bytes = 0;
  for (const json of text) {
    bytes += Buffer.byteLength(json) + 1;
    await throttle.pass();
  }
  for (const { json } of bytes > limits.hashedAtOnceBytes ? unhashed.splice(0) : []) {
    transcriptHash = hashRecord(transcriptHash, json);
    await throttle.pass();
  }
  return {
    messages: missing.filter((line) => line.isMessage).length,
    bytes,
    // The hash is computed on first use, so that a long history is hashed while the binary starts.
    get transcriptHash() {
      for (const { json } of unhashed.splice(0)) transcriptHash = hashRecord(transcriptHash, json);
      return transcriptHash;
    },
  };
}

/** Lets the agent go on talking to the subagents that it started before the rebuild. */
async function writeSubagents(sessionFolder: string, { subagents, isPartial }: Transcript): Promise<void> {
  const isMetadata = (json: string): boolean => json.startsWith('{"type":"agent_metadata"');
  for (const [subpath, records] of subagents) {
    const base = join(sessionFolder, subpath);
    if (!pathInside(base, sessionFolder)) continue;
    const lines = records.filter((json) => !isMetadata(json));
    // This subagent began before the part of the log that was read, and its end alone is no conversation.
    if (isPartial && lines[0]?.startsWith('{"parentUuid":"')) continue;
    await saveFile(`${base}.jsonl`, inSlices(lines), 0o600);
    const metadata = records.findLast(isMetadata);
    if (metadata) await saveFile(`${base}.meta.json`, metadata, 0o600);
  }
}

const note = '{"type":"call-started"';

/**
 * The binary notes a call's start ahead of the records that lead up to it, and on a resume brings back each noted call
 * that has no result. A host may have dropped that call from its history, so the notes have to go.
 */
export async function removeCallNotes(transcript: string): Promise<void> {
  const text = await readFile(transcript, { encoding: "utf8", flag: noLink });
  if (!text.includes(note)) return;
  const kept = text.split("\n").filter((line) => !line.startsWith(note));
  await writeTranscript(transcript, kept.join("\n"));
}
