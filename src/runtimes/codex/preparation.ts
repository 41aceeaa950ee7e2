import { randomUUID } from "node:crypto";
import type { NewEntry } from "../../chat/entry.ts";
import type { Keys } from "../../text/keys.ts";
import { FailureError } from "../failure.ts";
import { redactRequest } from "../request-redaction.ts";
import type { Session, SessionStart } from "../runtime.ts";
import {
  contextAsProse,
  exceedsWindow,
  isModelOf,
  nextHash,
  overlapOf,
  proseSummary,
  readContextBefore,
  throttle,
  withoutPrompt,
} from "../transcript.ts";
import { keysToRedact, type LaunchConfig } from "./credential.ts";
import { findThreadId, headerOf, isHeader, readHistory } from "./history.ts";
import { render, type Transcript } from "./render.ts";
import { readThread, type ThreadContent, threadPath, upToHash } from "./thread-file.ts";

export interface Preparation {
  content: ThreadContent;
  written: Session["written"];
  /** The log needs these entries in order to give this same thread later. */
  entries: NewEntry[];
}

/** Decides what a new session's thread holds. The log is read only where the file does not hold it all. */
export async function prepare(config: LaunchConfig, start: SessionStart): Promise<Preparation> {
  const { transcriptHash } = start.bound;
  const found = await readThread(threadPath(config, start.bound));
  const held = start.from === "held" && found && (await upToHash(found.lines, transcriptHash));
  const keys = keysToRedact(config);
  if (held && found.threadId && !(keys && (await holdsKey(held, keys)))) {
    const content = { threadId: found.threadId, lines: held, transcriptHash };
    return { content, written: { messages: 0, bytes: 0, transcriptHash }, entries: [] };
  }
  const { content, lines, entries, isPartial } = await contentFromLog(config, start, start.from === "prose");
  const added = lines.slice(overlapOf(found?.lines ?? [], { lines: content.lines, isPartial }).count);
  const bytes = added.reduce((sum, { json }) => sum + Buffer.byteLength(json) + 1, 0);
  const messages = added.filter(({ isMessage }) => isMessage).length;
  return { content, written: { messages, bytes, transcriptHash: content.transcriptHash }, entries };
}

async function holdsKey(lines: readonly string[], keys: Keys): Promise<boolean> {
  for (const line of lines) {
    await throttle.pass();
    if (keys.find(line).length > 0) return true;
  }
  return false;
}

export async function contentFromLog(
  config: LaunchConfig,
  start: SessionStart,
  asProse = false,
): Promise<Pick<Preparation, "content" | "entries"> & Pick<Transcript, "lines" | "isPartial">> {
  const { name: runtime } = config;
  const { engine, promptId, bound } = start;
  const { model } = start.settings;
  const branch = await engine.history();
  const read = asProse ? undefined : await readHistory(branch, runtime, model.contextTokens);
  if (read?.isCut) throw new FailureError({ kind: "too_long", detail: "" });
  const history = read ? withoutPrompt(read.entries, start) : await readContextBefore(start, isModelOf(runtime));
  const entries: NewEntry[] = [];
  const last = history.at(-1);
  if (asProse && last) {
    const message = proseSummary(contextAsProse(history, isModelOf(runtime)), model, promptId);
    entries.push({ message });
    history.push({ ...last, id: randomUUID(), native: undefined, parentCallId: undefined, message });
  }
  const { lines, chars, isPartial } = await render(history, runtime, (hash) => engine.readFile(hash));
  // Codex would drop the oldest items one by one, and pay for a request each time.
  if (exceedsWindow(chars, model)) throw new FailureError({ kind: "too_long", detail: "" });
  const foundId = await findThreadId(branch, runtime);
  const threadId = foundId ?? bound.sessionId;
  // A copy of the header after each summary keeps the next search short.
  if (!foundId || !history.some(isHeader)) entries.push({ native: { runtime, json: headerOf(threadId) } });
  let transcriptHash = "";
  const keys = keysToRedact(config);
  for (const line of lines) {
    await throttle.pass();
    if (keys) line.json = redactRequest(line.json, keys);
    transcriptHash = nextHash(transcriptHash, line.json);
  }
  return { content: { threadId, lines: lines.map(({ json }) => json), transcriptHash }, lines, isPartial, entries };
}
