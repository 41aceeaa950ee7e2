import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { lstat, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { BoundSession } from "../../chat/binding.ts";
import { limits } from "../../chat/limits.ts";
import { inSlices, nextHash, throttle } from "../transcript.ts";
import type { CodexConfig } from "./config.ts";
import { LineSplitter } from "./line-splitter.ts";
import type { DynamicTool } from "./protocol.ts";
import { keptLine, lineOf, parseRecord } from "./records.ts";

/** A Codex process is given only this much of the chat. */
export interface ThreadContent {
  /** The API's cache is found by this id, so the id stays the same through a fork or a rebuild. */
  threadId: string;
  lines: string[];
  transcriptHash: string;
}

export function sessionFolder({ folder }: CodexConfig, { sessionId }: BoundSession): string {
  return join(folder, sessionId);
}

export function threadPath(config: CodexConfig, bound: BoundSession): string {
  return join(sessionFolder(config, bound), "thread.jsonl");
}

export interface FoundThread {
  threadId: string | undefined;
  /** These are the lines that a resume needs. A last line with no line feed was torn by a crash, and is passed over. */
  lines: string[];
  /** A whole line is no record. `lines` stops before it. */
  isBroken: boolean;
  /** It was not read, because writing the context again from the log is less work. */
  isLarge?: boolean;
}

export async function readThread(path: string): Promise<FoundThread | null> {
  const stats = await lstat(path).catch(() => null);
  if (!stats) return null;
  if (stats.size > limits.heldTranscriptBytes)
    return { threadId: undefined, lines: [], isBroken: false, isLarge: true };
  // A sandboxed agent can write here, and may have left a link or a pipe.
  const bytes = stats.isFile() ? await readFile(path).catch(() => null) : null;
  const found: FoundThread = { threadId: undefined, lines: [], isBroken: bytes === null };
  for (const line of bytes ? new LineSplitter().add(bytes) : []) {
    await throttle.pass();
    const record = parseRecord(line);
    if (!record) return { ...found, isBroken: true };
    if (record.type === "session_meta") found.threadId ??= record.payload.id;
    const kept = keptLine(line, record);
    if (kept) found.lines.push(kept);
  }
  return found;
}

/** Gives the lines up to a hash, or null if they do not reach it. */
export async function upToHash(lines: readonly string[], wanted: string): Promise<string[] | null> {
  let transcriptHash = "";
  for (const [index, line] of lines.entries()) {
    await throttle.pass();
    transcriptHash = nextHash(transcriptHash, line);
    if (transcriptHash === wanted) return lines.slice(0, index + 1);
  }
  return null;
}

/** Writes the file atomically, and never through a link. */
export async function writeThread(
  path: string,
  { threadId: id, lines }: ThreadContent,
  { cwd, tools }: { cwd: string; tools: DynamicTool[] },
): Promise<number> {
  const timestamp = new Date().toISOString();
  const payload = { id, timestamp, cwd, originator: "throughline", cli_version: "", dynamic_tools: tools };
  const header = lineOf("session_meta", payload, timestamp);
  const draft = `${path}.new`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await rm(draft, { force: true, recursive: true });
  await writeFile(draft, inSlices([header, ...lines]), { mode: 0o600, flag: "wx" });
  const { size } = await lstat(draft);
  if ((await lstat(path).catch(() => null))?.isDirectory()) await rm(path, { recursive: true });
  await rename(draft, path);
  return size;
}

/** Follows what Codex appends to its thread. Reads are synchronous, which keeps them in order with its messages. */
export class ThreadReader {
  private descriptor: number | null;
  private readonly lines = new LineSplitter();

  constructor(
    path: string,
    private position: number,
    private readonly onLines: (lines: string[]) => void,
    private readonly onFault: (error: unknown) => void,
  ) {
    this.descriptor = openSync(path, "r");
  }

  /** Never throws, though the agent's commands can write anything to the file. */
  read(): void {
    try {
      if (this.descriptor !== null) this.readFrom(this.descriptor);
    } catch (error) {
      this.close();
      this.onFault(error);
    }
  }

  private readFrom(descriptor: number): void {
    const size = fstatSync(descriptor).size - this.position;
    if (size <= 0) return;
    const chunk = Buffer.allocUnsafe(size);
    const count = readSync(descriptor, chunk, 0, size, this.position);
    this.position += count;
    this.onLines(this.lines.add(chunk.subarray(0, count)));
  }

  /** The file lags a little behind what Codex says. Resolves with false if it does not catch up. */
  async readUntil(isThere: () => boolean, longestMs: number = limits.threadLagMs): Promise<boolean> {
    for (let waited = 0; waited < longestMs && this.descriptor !== null; waited += limits.threadRetryMs) {
      this.read();
      if (isThere()) return true;
      await delay(limits.threadRetryMs);
    }
    return false;
  }

  close(): void {
    if (this.descriptor !== null) closeSync(this.descriptor);
    this.descriptor = null;
  }
}
