import { randomUUID } from "node:crypto";
import type { Entry, NewEntry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import { textMessage } from "../../chat/message.ts";
import { splitModelId } from "../../chat/model.ts";
import { contextOf } from "../../continuity/context.ts";
import { proseOf } from "../../continuity/prose.ts";
import { FailureError } from "../failure.ts";
import type { Session, SessionStart } from "../runtime.ts";
import type { CodexInstallation } from "./installation.ts";
import { type Line, render } from "./render.ts";
import { nextHash, readThread, type ThreadContent, threadPath, upToHash } from "./thread-file.ts";

export interface Preparation {
  content: ThreadContent;
  written: Session["written"];
  /** What the log needs in order to give this same thread later. */
  entries: NewEntry[];
}

/** Decides what a new session's thread holds. The log is read only where the file does not hold it all. */
export async function prepare(installation: CodexInstallation, start: SessionStart): Promise<Preparation> {
  const { transcriptHash } = start.bound;
  const found = await readThread(threadPath(installation, start.bound));
  const held = start.from === "held" && found && upToHash(found.lines, transcriptHash);
  if (held && found.threadId) {
    const content = { threadId: found.threadId, lines: held, transcriptHash };
    return { content, written: { messages: 0, bytes: 0, transcriptHash }, entries: [] };
  }
  const { content, lines, entries } = await contentFromLog(installation, start, start.from === "prose");
  const firstNew = lines.findIndex(({ json }, index) => json !== found?.lines[index]);
  const added = firstNew === -1 ? [] : lines.slice(firstNew);
  const bytes = added.reduce((sum, { json }) => sum + Buffer.byteLength(json) + 1, 0);
  const messages = added.filter(({ isMessage }) => isMessage).length;
  return { content, written: { messages, bytes, transcriptHash: content.transcriptHash }, entries };
}

export async function contentFromLog(
  { name: runtime }: CodexInstallation,
  { host, promptId, settings: { model }, bound }: SessionStart,
  asProse = false,
): Promise<Pick<Preparation, "content" | "entries"> & { lines: Line[] }> {
  const history = (await host.history()).filter(({ id }) => id !== promptId);
  const entries: NewEntry[] = [];
  const last = history.at(-1);
  if (asProse && last) {
    const prose = proseOf(contextOf(history, (id) => splitModelId(id).provider === runtime).map((it) => it.message));
    const summary: Entry = { ...last, id: randomUUID(), native: undefined, parentCallId: undefined };
    summary.message = { ...textMessage("summary", prose), onlyFor: model.id, keepFrom: promptId };
    entries.push({ message: summary.message });
    history.push(summary);
  }
  const { lines, chars, threadId } = await render(history, runtime, (hash) => host.readFile(hash));
  // Codex would drop the oldest items one by one, and pay for a request each time.
  if (chars > model.contextTokens * limits.mostCharsPerToken) throw new FailureError({ kind: "too_long", detail: "" });
  const header = JSON.stringify({ type: "session_meta", payload: { id: bound.sessionId } });
  if (!threadId) entries.push({ native: { runtime, json: header } });
  const texts = lines.map(({ json }) => json);
  const content = { threadId: threadId ?? bound.sessionId, lines: texts, transcriptHash: texts.reduce(nextHash, "") };
  return { content, lines, entries };
}
