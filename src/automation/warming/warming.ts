import { expiryOf, ONE_HOUR } from "../../chat/cache.ts";
import { KeepWarm, type KeptWarm } from "../../chat/keep-warm.ts";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { decideRefresh } from "../../continuity/refresh-policy.ts";
import type { HookedTurn, TurnHook } from "../../engine/index.ts";
import { cacheEntryOf, type MainRequest } from "../../providers/cache-state.ts";
import { readKeptWarm, readRecentlyCached, saveKeptWarm } from "../../store/automation/warming.ts";
import { readCachingTurns } from "../../store/caches.ts";
import { type ChatContext, readChatContext } from "../../workspace/chat-context.ts";
import { timeIn } from "../alarm.ts";
import { cacheRules } from "../cached-rules.ts";
import { readWarmCaches, type WarmCache } from "./caches.ts";
import type { WarmingDeps } from "./deps.ts";
import { chooseLifetime } from "./lifetime.ts";
import { Refresher, shortestPauseMs } from "./refresher.ts";
import { Watchlist } from "./watchlist.ts";

/** Keeps the providers' caches of chats to which someone is coming back. */
export interface CacheWarming {
  keptWarm(chatId: string): Promise<KeptWarm>;
  /** Keeps a chat's cache for a time, even if that costs more than a miss. Null ends that. */
  keepWarm(chatId: string, time: KeepWarm | null): Promise<KeptWarm>;
  /**
   * Sends the refreshes that are due, waits for them, and gives the time at which to call it again. A timer does this
   * by itself, so only a program that moves the clock needs it.
   */
  refreshDue(): Promise<string | null>;
}

export async function openWarming(deps: WarmingDeps): Promise<{ api: CacheWarming; hook: TurnHook; start(): void }> {
  const { store, catalog, coordinator, tasks } = deps;
  const { db } = store;
  const kept = await cacheRules(() => readKeptWarm(db), coordinator);
  const keptUntil = (chatId: string): number | undefined => {
    const until = kept.byId.get(chatId);
    return until !== undefined && until > Date.now() ? until : undefined;
  };
  const refresher = new Refresher(deps, keptUntil);
  await refresher.readPauses();
  /** A chat's last request is remembered until its next look, so that a busy chat pays for no query. */
  const lastRequests = new Map<string, MainRequest>();
  const watchlist = new Watchlist(tasks, (chatId) => {
    lastRequests.delete(chatId);
    return refresher.look(chatId);
  });

  async function noteRequest({ chatId, lastRequest: request }: HookedTurn): Promise<void> {
    if (!request || !catalog.cacheRulesOf(request.model).isLifetimeKnown) return;
    const before = lastRequests.get(chatId);
    lastRequests.set(chatId, request);
    watchlist.add(chatId, request.startedAt + shortestPauseMs);
    const followsClosely = before?.model === request.model && request.startedAt - before.startedAt < shortestPauseMs;
    if (!followsClosely) await refresher.endPauses(chatId, request);
  }

  const hook: TurnHook = {
    // One reply may take longer than the cache lives.
    async beforeAttempt({ chat }, { row }) {
      if (catalog.cacheRulesOf(row.model).isLifetimeKnown) watchlist.add(chat.id, Date.now() + shortestPauseMs);
    },
    cacheFor: (context, turn) => chooseLifetime(deps, context, turn, refresher.pauses, keptUntil(turn.chatId)),
    afterStep: noteRequest,
    afterTurn: noteRequest,
  };

  // A fork starts with its parent's caches.
  store.subscribe(null, (event) => {
    if (event.type !== "chat" || !event.chat.forkedFrom || watchlist.timeOf(event.chat.id) !== undefined) return;
    const time = watchlist.timeOf(event.chat.forkedFrom);
    if (time !== undefined) watchlist.add(event.chat.id, time);
  });

  /** Takes up the caches that an earlier run, or a server that is gone, has left. */
  async function catchUp(): Promise<void> {
    const recent = await readRecentlyCached(db, timeIn(-ONE_HOUR));
    if (recent.length === 0) return;
    const turns = await readCachingTurns(
      db,
      recent.map(({ turnId }) => turnId),
    );
    const expiries = new Map(
      turns.map((turn) => [turn.id, expiryOf(cacheEntryOf(turn, catalog.cacheRulesOf(turn.model)))]),
    );
    for (const { turnId, chatId } of recent) {
      const expiresAt = expiries.get(turnId) ?? 0;
      if (expiresAt > Date.now()) watchlist.add(chatId, expiresAt - limits.refreshLeadMs);
    }
  }

  async function keptWarm(chatId: string): Promise<KeptWarm> {
    const caches = await readWarmCaches(deps, await readChatContext(db, chatId));
    const cache = caches.find(({ awayOn }) => awayOn === null) ?? caches[0];
    const until = keptUntil(chatId);
    return {
      until: until === undefined ? null : new Date(until).toISOString(),
      holdsUntil: cache ? new Date(expiryOf(cache.entry)).toISOString() : null,
      estimatedCostUsd: cache && until ? costOfKeeping(cache, until) : 0,
    };
  }

  let caughtUp = Promise.resolve();
  const api: CacheWarming = {
    keptWarm,
    async keepWarm(chatId, time) {
      const until = time && timeIn(parse(KeepWarm, time).minutes * 60_000);
      await store.write(
        async ({ db }) => {
          const context = await readChatContext(db, chatId);
          if (until) requireKeepable(deps, context);
          await saveKeptWarm(db, chatId, until);
        },
        { chatId },
      );
      await kept.changed();
      if (until) watchlist.add(chatId, Date.now());
      return keptWarm(chatId);
    },
    refreshDue: () => caughtUp.then(() => watchlist.finishDue()),
  };
  const start = (): void => {
    caughtUp = catchUp().catch((error) => tasks.report(error));
    tasks.do(() => caughtUp);
    coordinator.listen(["gap"], () => tasks.signal.aborted || tasks.do(catchUp));
  };
  return { api, hook, start };
}

function requireKeepable({ catalog }: WarmingDeps, { chat, project }: ChatContext): void {
  if (!project.keepWarm) {
    const remedy = `Switch it on in the project's settings, or with \`throughline projects set ${project.id.slice(0, 8)} --keep-warm on\`.`;
    throw new Problem("conflict", "This project does not keep caches warm.", remedy);
  }
  if (chat.trashedAt || chat.archived)
    throw new Problem("conflict", `The chat is in the ${chat.trashedAt ? "trash" : "archive"}.`, "Restore it first.");
  if (!catalog.cacheRulesOf(chat.model).isLifetimeKnown || !catalog.describe(chat.model).prices) {
    const detail = `The cache of ${chat.model} has no known lifetime or price, so it cannot be kept warm.`;
    throw new Problem("conflict", detail, "Choose a Claude model, or GPT-5.6 or later.");
  }
}

function costOfKeeping({ entry, rates }: WarmCache, until: number): number {
  const { touchedAt, lifetimeMs, tokens: contextTokens } = entry;
  const next = decideRefresh({
    now: Date.now(),
    prices: rates,
    contextTokens,
    lifetimeMs,
    touchedAt,
    pausedAt: touchedAt,
    spentUsd: 0,
    dearestUsd: 0,
    pauses: [],
    reasons: [{ kind: "kept", until }],
  });
  if (next.kind === "none") return 0;
  return next.costUsd * Math.ceil((until - expiryOf(entry)) / (lifetimeMs - limits.refreshLeadMs));
}
