import { expiryOf, FIVE_MINUTES, ONE_HOUR } from "../../chat/cache.ts";
import { limits } from "../../chat/limits.ts";
import { withoutDate } from "../../chat/model.ts";
import { costOf, promptTokensOf } from "../../chat/pricing.ts";
import {
  decideRefresh,
  type Pause,
  pauseKindOf,
  type RefreshDecision,
  type RefreshReason,
} from "../../continuity/refresh-policy.ts";
import type { MainRequest } from "../../providers/cache-state.ts";
import type { Refreshed } from "../../runtimes/runtime.ts";
import {
  addRefreshSpend,
  claimRefresh,
  findPause,
  insertPause,
  type PauseRow,
  readOpenPauses,
  readPastPauses,
  updatePause,
} from "../../store/automation/warming.ts";
import { renewCache } from "../../store/caches.ts";
import { now } from "../../store/schema/tables.ts";
import { refreshReason } from "../../wording/stats.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { timeIn } from "../alarm.ts";
import { readWarmCaches, type WarmCache } from "./caches.ts";
import type { WarmingDeps } from "./deps.ts";
import { isPromptedByPerson, readReasons } from "./reasons.ts";
import { type Send, Senders } from "./sending.ts";

/** No cache needs a refresh sooner after a request, and a shorter time is no pause. */
export const shortestPauseMs = FIVE_MINUTES - limits.refreshLeadMs;

type Refresh = Extract<RefreshDecision, { kind: "refresh" }>;

const iso = (ms: number): string => new Date(ms).toISOString();

/** Notes each pause, asks the policy about it, sends the refreshes and books their cost. */
export class Refresher {
  /** The user's last pauses. They are kept in memory, since each turn's choice of a lifetime needs them. */
  pauses: Pause[] = [];
  private readonly senders: Senders;

  constructor(
    private readonly deps: WarmingDeps,
    private readonly keptUntil: (chatId: string) => number | undefined,
  ) {
    this.senders = new Senders(deps);
  }

  async readPauses(): Promise<void> {
    this.pauses = await readPastPauses(this.deps.store.db);
  }

  /** Does what a chat's caches need now. Gives the time to look again, or null if there is nothing left to keep. */
  async look(chatId: string): Promise<number | null> {
    const caches = await readWarmCaches(this.deps, await readChatContext(this.deps.store.db, chatId));
    const times = await Promise.all(caches.map((cache) => this.lookAt(cache)));
    return times.some((time) => time !== null) ? Math.min(...times.flatMap((time) => time ?? [])) : null;
  }

  /** Ends the pauses before a request, and notes whether their refreshes saved it a miss. */
  async endPauses(chatId: string, { model, startedAt, tokens }: MainRequest): Promise<void> {
    const { store } = this.deps;
    const open = await readOpenPauses(store.db, chatId, withoutDate(model), iso(startedAt));
    for (const pause of open) {
      const isHit = readsMostOf(tokens.cacheReadTokens, pause.contextTokens);
      if (pause.chatId !== chatId && (!isHit || pause.heldUntil < iso(startedAt))) continue;
      const wouldHaveExpired = startedAt >= Date.parse(pause.pausedAt) + pause.lifetimeMs;
      const hasSaved = Number(pause.refreshes > 0 && wouldHaveExpired && isHit);
      await store.write(({ db }) => updatePause(db, pause.id, { endedAt: iso(startedAt), hasSaved }), {
        chatId: pause.chatId,
      });
    }
    if (open.length > 0) await this.readPauses();
  }

  private async lookAt(cache: WarmCache): Promise<number | null> {
    const { db } = this.deps.store;
    const { turn, context, rates, onPlan } = cache;
    const { lifetimeMs, tokens: contextTokens } = cache.entry;
    const requestedAt = turn.requestedAt ?? iso(cache.entry.touchedAt);
    const last = await findPause(db, turn.id, requestedAt);
    // A fork's request ends the pause of a cache that its parent goes on with.
    const pausedAt = Date.parse(last?.endedAt ?? last?.pausedAt ?? requestedAt);
    const firstLookAt = cache.entry.touchedAt + shortestPauseMs;
    if (Date.now() < firstLookAt) return firstLookAt;

    const reasons = await readReasons(this.deps, cache, this.keptUntil(context.chat.id));
    const pause = last && !last.endedAt ? last : { ...(await this.notePause(cache, pausedAt, reasons)), spentUsd: 0 };
    // Another server may have refreshed it since the entry was read.
    const touchedAt = Math.max(cache.entry.touchedAt, Date.parse(pause.heldUntil) - lifetimeMs);
    const expiresAt = expiryOf({ touchedAt, lifetimeMs });
    if (Date.now() < expiresAt - limits.refreshLeadMs) return expiresAt - limits.refreshLeadMs;
    const again = Date.now() + limits.refreshLookMs;
    if (pause.claimedUntil !== null && pause.claimedUntil > now()) return again;
    if (pause.failures >= limits.failedRefreshes) return null;

    await this.readPauses();
    const hasHabits = isPromptedByPerson(cache) && cache.awayOn === null;
    const decision = decideRefresh({
      now: Date.now(),
      prices: rates,
      contextTokens,
      lifetimeMs,
      touchedAt,
      pausedAt,
      reasons,
      spentUsd: pause.spentUsd,
      dearestUsd: pause.dearestUsd,
      pauses: cache.isOnlyOnRequest ? [] : this.pauses.filter(({ kind }) => hasHabits || kind !== "habit"),
    });
    // A reason may still come, as when someone opens the chat.
    if (decision.kind === "none") return decision.why === "no_gain" || again >= expiresAt ? null : again;
    const { costUsd } = decision;
    if (!(await this.deps.hasRoomFor({ turn, projectId: context.project.id, costUsd, onPlan }))) return null;
    const send = await this.senders.find(cache);
    if (send) await this.refresh(cache, pause, decision, send);
    return again;
  }

  private async notePause(cache: WarmCache, pausedAt: number, reasons: RefreshReason[]): Promise<PauseRow> {
    const { turn, entry } = cache;
    const kind = pauseKindOf(reasons);
    const saysNothing =
      cache.isOnlyOnRequest || (kind === "habit" && (!isPromptedByPerson(cache) || cache.awayOn !== null));
    const pause: PauseRow = {
      id: `${turn.id} ${pausedAt}`,
      turnId: turn.id,
      chatId: turn.chatId,
      model: entry.model,
      kind: saysNothing ? null : kind,
      contextTokens: entry.tokens,
      lifetimeMs: entry.lifetimeMs,
      pausedAt: iso(pausedAt),
      heldUntil: iso(expiryOf(entry)),
      endedAt: null,
      claimedUntil: null,
      refreshes: 0,
      failures: 0,
      dearestUsd: 0,
      missUsd: 0,
      hasSaved: 0,
    };
    await this.deps.store.write(({ db }) => insertPause(db, pause), { chatId: turn.chatId });
    return pause;
  }

  private async refresh(cache: WarmCache, pause: PauseRow, decision: Refresh, send: Send): Promise<void> {
    const { store, log, tasks } = this.deps;
    const { id, chatId } = pause;
    if (!(await store.write(({ db }) => claimRefresh(db, pause, timeIn(limits.refreshTimeoutMs)), { chatId }))) return;
    const startedAt = Date.now();
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), limits.refreshTimeoutMs);
    const refreshed = await send({
      contextTokens: cache.entry.tokens,
      expiresAt: expiryOf(cache.entry),
      takesHour: cache.entry.lifetimeMs >= ONE_HOUR,
      signal: AbortSignal.any([tasks.signal, late.signal]),
    }).catch((err) => void log.info({ err, chatId }, "could not refresh the cache"));
    clearTimeout(timer);
    if (refreshed && promptTokensOf(refreshed.tokens) > 0)
      await this.book(cache, pause, decision, refreshed, startedAt);
    else await store.write(({ db }) => updatePause(db, id, { claimedUntil: null }), { chatId });
  }

  private async book(
    cache: WarmCache,
    pause: PauseRow,
    decision: Refresh,
    refreshed: Refreshed,
    startedAt: number,
  ): Promise<void> {
    const { turn, entry, context, onPlan } = cache;
    const { cacheWrite1hTokens, webSearches, ...tokens } = refreshed.tokens;
    const costUsd = refreshed.costUsd ?? costOf(refreshed.tokens, cache.rates);
    const isForAgents = decision.reason === "turn" || decision.reason === "due";
    const isHit = readsMostOf(tokens.cacheReadTokens, entry.tokens);
    await this.deps.store.write(
      async ({ db }) => {
        await addRefreshSpend(db, {
          // Budgets and statistics count by the day, so a pause has a row for each.
          turnId: `${pause.id} ${now().slice(0, 10)}`,
          pauseId: pause.id,
          chatId: context.chat.id,
          projectId: context.project.id,
          origin: "refresh",
          errandId: isForAgents ? (turn.errandId ?? turn.id) : null,
          budgetUsd: null,
          cacheMiss: null,
          model: turn.model,
          account: turn.account,
          reason: refreshReason,
          endedAt: now(),
          ...tokens,
          costUsd,
          planCostUsd: onPlan ? costUsd : 0,
          unpriced: 0,
        });
        await updatePause(db, pause.id, {
          refreshes: pause.refreshes + 1,
          dearestUsd: Math.max(pause.dearestUsd, costUsd),
          claimedUntil: null,
          // One that missed has paid for the whole history, and the next would do the same.
          ...(isHit
            ? { failures: 0, missUsd: decision.missUsd, heldUntil: iso(startedAt + entry.lifetimeMs) }
            : { failures: limits.failedRefreshes, missUsd: 0 }),
        });
        if (isHit) await renewCache(db, turn.id, startedAt);
      },
      { chatId: pause.chatId, retryTransient: true },
    );
  }
}

function readsMostOf(readTokens: number, contextTokens: number): boolean {
  return readTokens >= contextTokens * limits.cacheHitShare;
}
