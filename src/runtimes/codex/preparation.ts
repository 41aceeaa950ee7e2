import { randomUUID } from "node:crypto";
import type { NewEntry } from "../../chat/entry.ts";
import { FailureError } from "../failure.ts";
import type { Session, SessionStart } from "../runtime.ts";
import {
  contextAsProse,
  exceedsWindow,
  historyWithoutPrompt,
  isModelOf,
  nextHash,
  proseSummary,
} from "../transcript.ts";
import type { CodexConfig } from "./installation.ts";
import { type Line, render } from "./render.ts";
import { readThread, type ThreadContent, threadPath, upToHash } from "./thread-file.ts";

export interface Preparation {
  content: ThreadContent;
  written: Session["written"];
  /** The log needs these entries in order to give this same thread later. */
  entries: NewEntry[];
}

/** Decides what a new session's thread holds. The log is read only where the file does not hold it all. */
export async function prepare(config: CodexConfig, start: SessionStart): Promise<Preparation> {
  const { transcriptHash } = start.bound;
  const found = await readThread(threadPath(config, start.bound));
  const held = start.from === "held" && found && upToHash(found.lines, transcriptHash);
  if (held && found.threadId) {
    const content = { threadId: found.threadId, lines: held, transcriptHash };
    return { content, written: { messages: 0, bytes: 0, transcriptHash }, entries: [] };
  }
  const { content, lines, entries } = await contentFromLog(config, start, start.from === "prose");
  const firstNew = lines.findIndex(({ json }, index) => json !== found?.lines[index]);
  const added = firstNew === -1 ? [] : lines.slice(firstNew);
  const bytes = added.reduce((sum, { json }) => sum + Buffer.byteLength(json) + 1, 0);
  const messages = added.filter(({ isMessage }) => isMessage).length;
  return { content, written: { messages, bytes, transcriptHash: content.transcriptHash }, entries };
}

export async function contentFromLog(
  { name: runtime }: CodexConfig,
  start: SessionStart,
  asProse = false,
): Promise<Pick<Preparation, "content" | "entries"> & { lines: Line[] }> {
  const { host, promptId, bound } = start;
  const { model } = start.settings;
  const history = await historyWithoutPrompt(start);
  const entries: NewEntry[] = [];
  const last = history.at(-1);
  if (asProse && last) {
    const message = proseSummary(contextAsProse(history, isModelOf(runtime)), model, promptId);
    entries.push({ message });
    history.push({ ...last, id: randomUUID(), native: undefined, parentCallId: undefined, message });
  }
  const { lines, chars, threadId } = await render(history, runtime, (hash) => host.readFile(hash));
  // Codex would drop the oldest items one by one, and pay for a request each time.
  if (exceedsWindow(chars, model)) throw new FailureError({ kind: "too_long", detail: "" });
  const header = JSON.stringify({ type: "session_meta", payload: { id: bound.sessionId } });
  if (!threadId) entries.push({ native: { runtime, json: header } });
  const texts = lines.map(({ json }) => json);
  const content = { threadId: threadId ?? bound.sessionId, lines: texts, transcriptHash: texts.reduce(nextHash, "") };
  return { content, lines, entries };
}
