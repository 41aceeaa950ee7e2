import { type CacheEntry, expiryOf } from "../../chat/cache.ts";
import { limits } from "../../chat/limits.ts";
import type { Message } from "../../chat/message.ts";
import { withoutDate } from "../../chat/model.ts";
import { type Rates, ratesAt } from "../../chat/pricing.ts";
import { cachesOf, payerOf, readBranchContexts } from "../../providers/cache-state.ts";
import { isInTerminal } from "../../store/terminals.ts";
import { readTurnRow, readTurnRows, type TurnRow } from "../../store/turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import { hasMoved } from "../../workspace/turn-terms.ts";
import type { WarmingDeps } from "./deps.ts";

/** A cache that still holds a chat's history, and whose lifetime and price are known. */
export interface WarmCache {
  context: ChatContext;
  entry: CacheEntry;
  /** This turn's last request left it. */
  turn: TurnRow;
  /** No other model has been sent the history since. */
  isLatest: boolean;
  /** The chat holds these from its last prompt on. */
  lastMessages: Message[];
  rates: Rates;
  onPlan: boolean;
  /** Only Keep warm brings a refresh. */
  isOnlyOnRequest: boolean;
  /** The chat's next request goes to this model, unless it is this cache's own. */
  awayOn: string | null;
}

/** Gives the caches that a refresh could keep. A summary, a clear or a rewind has left none of what came before. */
export async function readWarmCaches(deps: WarmingDeps, context: ChatContext): Promise<WarmCache[]> {
  const { store, catalog, control } = deps;
  const { db } = store;
  const { chat, project } = context;
  if (!project.keepWarm || chat.archived || chat.trashedAt || (await isInTerminal(db, chat.id))) return [];
  const [running] = await readTurnRows(db, { status: "running", chatId: chat.id, limit: 1 });
  const contextFor = await readBranchContexts(db, catalog, chat.headId, [chat.model]);
  const branch = contextFor(chat.model);
  const entries = cachesOf(catalog, branch);
  const lastMessages = branch.messages.slice(branch.messages.findLastIndex(({ role }) => role === "user"));
  const isUsed = (model: string): boolean => entries.some((entry) => entry.model === withoutDate(model));
  // A client may name the model with each prompt, and never use the chat's own.
  const usual = isUsed(chat.model) ? chat.model : (entries[0]?.model ?? chat.model);
  const next = withoutDate(running?.model ?? usual);

  const caches: WarmCache[] = [];
  for (const { turnId, ...entry } of entries) {
    const rules = catalog.cacheRulesOf(entry.model);
    const awayOn = entry.model === next ? null : next;
    // A request that is under way renews the cache itself. That is not stored, since the request may yet be refused.
    const sentAt = awayOn === null && running?.account === entry.account ? control.requestSentAt(chat.id) : undefined;
    if (sentAt && sentAt < expiryOf(entry)) entry.touchedAt = Math.max(entry.touchedAt, sentAt);
    if (expiryOf(entry) <= Date.now() || !rules.isLifetimeKnown || entry.tokens < rules.minTokens) continue;
    // The chat was cut in the middle of that turn, and will never send what its last request held.
    if (branch.requests.some(({ turn, isBeyondBranch }) => turn.id === turnId && isBeyondBranch)) continue;
    const turn = await readTurnRow(db, turnId);
    const { prices } = catalog.describe(turn.model);
    const payer = payerOf(turn)?.kind;
    if (!prices || payer === "nobody" || hasMoved(turn, context)) continue;
    caches.push({
      context,
      entry,
      turn,
      isLatest: turnId === branch.requests[0]?.turn.id,
      lastMessages,
      rates: ratesAt(prices, entry.tokens),
      onPlan: payer === "plan",
      // A plan's tokens are not paid for, and a refresh would only use up its limits.
      isOnlyOnRequest: payer === "plan" || isUnreliable(turn),
      awayOn,
    });
  }
  return caches;
}

/** A gateway may spread requests over several caches, and a refresh that misses pays for the whole history. */
function isUnreliable({ cacheMiss, cacheReadTokens, contextTokens }: TurnRow): boolean {
  return cacheMiss === "unexplained" && cacheReadTokens < contextTokens * limits.cacheHitShare;
}
