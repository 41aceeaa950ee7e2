import { digest } from "../base/digest.ts";
import type { SessionSetup } from "../chat/binding.ts";
import { limits } from "../chat/limits.ts";
import type { Message } from "../chat/message.ts";
import { splitModelId, withoutDate } from "../chat/model.ts";
import type { CacheMiss } from "../chat/reasons.ts";
import type { TokenCounts } from "../chat/turn.ts";
import { searchBranch } from "../continuity/branch.ts";
import { branchAt, readMessagesUpTo } from "../store/branch-reader.ts";
import { lastRequestOf } from "../store/entries.ts";
import type { Database } from "../store/schema/tables.ts";
import { readTurnRow, type TurnRow } from "../store/turns.ts";

/** Providers cache in steps, so this much of the last request may go unread without being a miss. */
const slackTokens = 1024;

/** A turn's first request, and whether a summary was recorded before or after it. */
interface FirstRequest {
  firstRequest: TokenCounts | null;
  summarised: "before" | "after" | null;
  /** The turn went on in a way that may lose the cache, and its last request before that had this size. */
  resumed: { cause: CacheMiss; contextTokens: number } | null;
}

export function settingsDigestOf({ thinking, toolsDigest, optionsDigest }: SessionSetup): string {
  return digest(thinking, toolsDigest, optionsDigest);
}

/** Names the reason why a turn's first request did not read the history from the cache, or null if it did. */
export async function explainCacheMiss(
  db: Database,
  turn: TurnRow,
  { firstRequest: request, summarised, resumed }: FirstRequest,
): Promise<CacheMiss | null> {
  if (request && resumed && request.cacheReadTokens + slackTokens < resumed.contextTokens) return resumed.cause;
  if (!request || turn.baseId === null) return null;
  if (turn.kind === "flatten") return "flattened";
  if (request.inputTokens + request.cacheWriteTokens <= slackTokens) return null;
  const found = await lastRequestOf(db, turn.baseId, splitModelId(turn.model).provider);
  if (!found) return (await wasAnsweredByAnother(db, turn.baseId, turn.model)) ? "other_model" : null;
  const last = await readTurnRow(db, found.turnId);
  if (request.cacheReadTokens + slackTokens >= last.contextTokens) return null;

  const since = (await readMessagesUpTo(db, turn.baseId, found.shown)).flatMap(({ message }) => message ?? []);
  if (summarised === "before" || since.some(({ role }) => role === "summary" || role === "clear")) return "summarised";
  // The model is read again, because a skill may have changed it since the turn began.
  if (last.model !== (await readTurnRow(db, turn.id)).model) return "other_model";
  if (last.account !== turn.account) return "other_account";
  // A provider that has never reported a cache has none to miss.
  if (last.cacheReadTokens + last.cacheWriteTokens + request.cacheReadTokens === 0) return null;
  if (last.settingsDigest !== null && last.settingsDigest !== turn.settingsDigest) return "settings";
  if (Date.parse(turn.startedAt ?? "") - Date.parse(last.endedAt ?? "") > limits.cacheLifeMs) return "expired";
  // A summary's record can lag behind the request that follows it.
  if (summarised) return "summarised";
  // The request's own prompt, and the reminder that the runtime puts before it, are two more.
  return countPositions(since) + 2 >= limits.cacheLookbackBlocks ? "lookback" : "unexplained";
}

/** Where no model has answered yet, as after a first turn that failed, nothing was cached that could be missed. */
async function wasAnsweredByAnother(db: Database, headId: string, model: string): Promise<boolean> {
  let left: number = limits.defaultPageItems;
  for await (const { message } of searchBranch(branchAt(db, headId), { reads: (it) => it.messageBytes > 0 })) {
    if (message?.role === "assistant" && withoutDate(message.model ?? "") !== withoutDate(model)) return true;
    if (--left === 0) break;
  }
  return false;
}

/** The lookback counts a run of tool calls, or of results, as one block. */
function countPositions(messages: readonly Message[]): number {
  const types = messages.flatMap(({ blocks }) => blocks.map(({ type }) => type));
  return types.filter((type, index) => !type.startsWith("tool_") || type !== types[index - 1]).length;
}
