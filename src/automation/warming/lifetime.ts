import { expiryOf } from "../../chat/cache.ts";
import { limits } from "../../chat/limits.ts";
import { splitModelId, withoutDate } from "../../chat/model.ts";
import { ratesAt } from "../../chat/pricing.ts";
import { type Pause, type RefreshReason, takesHour } from "../../continuity/refresh-policy.ts";
import { type ComingTurn, cacheEntryOf } from "../../providers/cache-state.ts";
import type { CacheChoice } from "../../runtimes/runtime.ts";
import { lastRequestOf } from "../../store/entries.ts";
import { readTurnRow } from "../../store/turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import type { WarmingDeps } from "./deps.ts";

/** Chooses the lifetime of what a turn writes to the cache. The usual answer takes no query. */
export async function chooseLifetime(
  { store, catalog }: WarmingDeps,
  { project }: Pick<ChatContext, "project">,
  turn: ComingTurn,
  pauses: readonly Pause[],
  keptUntil: number | undefined,
): Promise<CacheChoice> {
  const rules = catalog.cacheRulesOf(turn.model);
  const { prices } = catalog.describe(turn.model);
  if (!project.keepWarm || !rules.longLifetimeMs || !prices) return { takesHour: false };
  const reasons: RefreshReason[] = keptUntil === undefined ? [] : [{ kind: "kept", until: keptUntil }];
  const choose = (contextTokens: number, warmLifetimeMs: number | null, pauses: readonly Pause[]): boolean =>
    takesHour({
      now: Date.now(),
      prices: ratesAt(prices, contextTokens),
      contextTokens,
      reasons,
      pauses,
      warmLifetimeMs,
    });
  if (keptUntil === undefined && !choose(limits.firstContextTokens, null, pauses)) return { takesHour: false };

  const found = turn.baseId && (await lastRequestOf(store.db, turn.baseId, splitModelId(turn.model).provider));
  const entry = found ? cacheEntryOf(await readTurnRow(store.db, found.turnId), rules) : null;
  const isWarm = entry?.model === withoutDate(turn.model) && expiryOf(entry) > Date.now();
  // The user's habits say nothing of a chat that a trigger, an agent or a host drives.
  const known = turn.origin === "user" ? pauses : [];
  return { takesHour: choose(entry?.tokens ?? limits.firstContextTokens, isWarm ? entry.lifetimeMs : null, known) };
}
