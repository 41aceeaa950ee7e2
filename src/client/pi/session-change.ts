import type { PiContext, PiEntry, PiSession } from "./pi-api.ts";

export type SessionChange =
  | { cause: "compaction" | "branch" }
  /** These are the sessions that it may stem from, nearest first. */
  | { cause: "fork"; ancestors: string[] };

/**
 * Returns what has happened to a session since Throughline last answered in it. It reads the session and not pi's
 * events, so it also knows what happened before a restart, or while the server or the extension was away.
 */
export function changeOf(session: PiSession): SessionChange | null {
  const id = session.getSessionId();
  const entries = session.getEntries();
  const at = entries.findLastIndex((entry) => answeredIn(entry) === id);
  if (at === -1) {
    // A fork starts with copies of its parent's entries, and the name of a session's file ends in its id.
    const parent = /_([^_/\\]+)\.jsonl$/.exec(session.getHeader()?.parentSession ?? "")?.[1];
    const ancestors = new Set([parent, ...entries.map(answeredIn).reverse()].flatMap((each) => each ?? []));
    return ancestors.size > 0 ? { cause: "fork", ancestors: [...ancestors] } : null;
  }
  const branch = new Set(session.getBranch().map((entry) => entry.id));
  if (entries.slice(at).some((entry) => entry.type === "compaction" && branch.has(entry.id)))
    return { cause: "compaction" };
  return branch.has(entries[at]?.id ?? "") ? null : { cause: "branch" };
}

/**
 * Returns the thinking level that pi had before a model that cannot think switched it off, if it has not been set since.
 * Later versions of pi leave it off, and the change would empty Claude's cache after a mere step through the picker.
 */
export function lostThinkingLevel({ sessionManager, modelRegistry }: PiContext): string | undefined {
  const branch = sessionManager.getBranch();
  const at = branch.findLastIndex(({ type }) => type === "thinking_level_change");
  const before = branch.slice(0, Math.max(0, at));
  const { provider = "", modelId = "" } = before.findLast(({ type }) => type === "model_change") ?? {};
  if (modelRegistry.find(provider, modelId)?.reasoning !== false) return undefined;
  return before.findLast(({ type }) => type === "thinking_level_change")?.thinkingLevel;
}

function answeredIn({ message }: PiEntry): string | undefined {
  return message?.role === "assistant" ? message.throughline?.sessionId : undefined;
}
