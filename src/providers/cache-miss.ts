import { digest } from "../base/digest.ts";
import type { SessionSetup } from "../chat/binding.ts";
import { missOf } from "../chat/cache.ts";
import { limits } from "../chat/limits.ts";
import type { Message } from "../chat/message.ts";
import { splitModelId, withoutDate } from "../chat/model.ts";
import type { CacheMiss } from "../chat/reasons.ts";
import { messageOfPrompt } from "../chat/turn.ts";
import { searchBranch } from "../continuity/branch.ts";
import { branchAt, readMessagesUpTo } from "../store/branch-reader.ts";
import { renewCache } from "../store/caches.ts";
import { lastRequestOf } from "../store/entries.ts";
import { readPrompts } from "../store/prompts.ts";
import type { Database } from "../store/schema/tables.ts";
import { readTurnRow, type TurnRow } from "../store/turns.ts";
import { cacheEntryOf, cachesOf, holdImages, type MainRequests, readBranchContexts } from "./cache-state.ts";
import type { Catalog } from "./catalog.ts";

/** Providers cache in steps, so this much of the last request may go unread without being a miss. */
const slackTokens = 1024;

/** A turn's first request, and whether a summary was recorded before or after it. */
interface FirstRequest {
  requests: Pick<MainRequests, "first">;
  summarised: "before" | "after" | null;
  /** The turn went on in a way that may lose the cache, and its last request before that had this size. */
  resumed: { cause: CacheMiss; contextTokens: number } | null;
}

export function settingsDigestOf({
  thinking,
  toolsDigest,
  optionsDigest,
}: Pick<SessionSetup, "thinking" | "toolsDigest" | "optionsDigest">): string {
  return digest(thinking, toolsDigest, optionsDigest);
}

/**
 * Names the reason why a turn's first request did not read the history from the cache. If it did, that gives null, and
 * has renewed the earlier turn's entry for a fork or a rewind.
 */
export async function recordCacheUse(
  db: Database,
  catalog: Catalog,
  turn: TurnRow,
  { requests: { first }, summarised, resumed }: FirstRequest,
): Promise<CacheMiss | null> {
  if (!first) return null;
  const request = first.tokens;
  if (resumed && request.cacheReadTokens + slackTokens < resumed.contextTokens) return resumed.cause;
  if (turn.baseId === null) return null;
  if (turn.kind === "flatten") return "flattened";
  const isSlight = request.inputTokens + request.cacheWriteTokens <= slackTokens;
  const found = await lastRequestOf(db, turn.baseId, splitModelId(turn.model).provider);
  if (!found) return !isSlight && (await wasAnsweredByAnother(db, turn.baseId, turn.model)) ? "other_model" : null;
  const last = await readTurnRow(db, found.turnId);
  const isHit = request.cacheReadTokens + slackTokens >= last.contextTokens;
  if (isHit && last.model === turn.model && last.account === turn.account)
    await renewCache(db, last.id, first.startedAt);
  if (isHit || isSlight) return null;

  const since = (await readMessagesUpTo(db, turn.baseId, found.shown)).flatMap(({ message }) => message ?? []);
  // The model is read again, because a skill may have changed it since the turn began.
  const model = withoutDate((await readTurnRow(db, turn.id)).model);
  const rules = catalog.cacheRulesOf(model);
  const context = (await readBranchContexts(db, catalog, turn.baseId, [model]))(model);
  // After a visit to another model of the same provider, this model's own last request lies further back.
  const own = cachesOf(catalog, context).find((each) => each.model === model && each.account === turn.account);
  if (own && request.cacheReadTokens + slackTokens >= own.tokens) {
    await renewCache(db, own.turnId, first.startedAt);
    return null;
  }
  const prompts = (await readPrompts(db, turn.id)).slice(0, 1).map(messageOfPrompt);
  const hasImages = holdImages([...context.messages, ...prompts]);
  const entry = own ?? cacheEntryOf(last, rules, hasImages);
  const miss = missOf(rules, entry, {
    ...entry,
    model,
    account: turn.account,
    settings: turn.settingsDigest,
    hasImages,
    at: first.startedAt,
    isSummarised: summarised === "before" || since.some(({ role }) => role === "summary" || role === "clear"),
  });
  if (miss === "summarised" || miss === "other_model" || miss === "other_account") return miss;
  // A provider that has never reported a cache has none to miss.
  if (last.cacheReadTokens + last.cacheWriteTokens + request.cacheReadTokens === 0) return null;
  if (miss) return miss;
  // A summary's record can lag behind the request that follows it.
  if (summarised) return "summarised";
  const seen = context.requests.find((past) => past.turn.id === own?.turnId)?.messages;
  const added = seen === undefined ? since : context.messages.slice(seen);
  const blocks = countPositions([...added, ...prompts]) + limits.cacheReminderBlocks;
  return blocks >= limits.cacheLookbackBlocks ? "lookback" : "unexplained";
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
  // Claude's binary follows each image of a prompt with a note.
  const types = messages.flatMap(({ blocks }) =>
    blocks.flatMap(({ type }) => (type === "file" ? [type, "text"] : type)),
  );
  return types.filter((type, index) => !type.startsWith("tool_") || type !== types[index - 1]).length;
}
