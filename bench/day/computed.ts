import { type CacheEntry, cacheRulesOf, FIVE_MINUTES, ONE_HOUR, predictCacheUse } from "../../src/chat/cache.ts";
import { limits } from "../../src/chat/limits.ts";
import { costOf } from "../../src/chat/pricing.ts";
import {
  decideRefresh,
  type Pause,
  pauseKindOf,
  type RefreshReason,
  takesHour,
} from "../../src/continuity/refresh-policy.ts";

// These policies are not run. The cache model gives what they would pay for a list of requests.

export const model = "claude-sonnet-5-6";
export const prices = { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5, cacheWrite1h: 4 };
/** opencode's `warming` refreshes like this. */
export const blind = { everyMs: 4 * 60_000, forMs: 30 * 60_000 };

/** A blind policy wastes less if it gives up after three refreshes. */
export const brieflyBlind = { everyMs: 270_000, forMs: 14 * 60_000 };

export interface Request {
  at: number;
  tokens: number;
  /** Other chats keep this much of its start cached. */
  sharedTokens: number;
  /** These hold throughout the pause before it. */
  reasons: RefreshReason[];
}

const rules = cacheRulesOf(undefined, model);
const key = { model, account: null, settings: null, hasImages: false };

/** Follows one chat's cache, and adds up its input cost. */
class Bill {
  constructor(
    public usd = 0,
    public entry: CacheEntry | null = null,
  ) {}

  request({ at, tokens, sharedTokens }: Request, lifetimeMs: number): this {
    const use = predictCacheUse(rules, this.entry, { ...key, at, tokens, sharedTokens, lifetimeMs });
    this.usd += costOf(use.tokens, prices);
    this.entry = use.entry;
    return this;
  }

  refresh(at: number): void {
    this.usd += (this.entry.tokens * prices.cacheRead + limits.refreshInputTokens * prices.cacheWrite) / 1e6;
    this.entry = { ...this.entry, touchedAt: at };
  }

  isWarmAt(at: number): boolean {
    return this.entry !== null && at < this.entry.touchedAt + this.entry.lifetimeMs;
  }
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function costWithLifetime(chats: Request[][], lifetimeMs: number): number {
  return sum(chats.map((chat) => chat.reduce((bill, request) => bill.request(request, lifetimeMs), new Bill()).usd));
}

export function costOfBlindRefreshes(chats: Request[][], { everyMs, forMs } = blind): number {
  return sum(
    chats.map((chat) => {
      const bill = new Bill();
      for (const [index, request] of chat.entries()) {
        bill.request(request, FIVE_MINUTES);
        const end = Math.min(request.at + forMs, chat[index + 1]?.at ?? Number.POSITIVE_INFINITY);
        for (let at = request.at + everyMs; bill.entry && at < end; at += everyMs) bill.refresh(at);
      }
      return bill.usd;
    }),
  );
}

/** It refreshes at the last moment, only where that pays, and takes the better lifetime whenever the cache is cold. */
export function costKnowingEveryPause(chats: Request[][]): number {
  const bridged = ({ usd, entry }: Bill, until: number): Bill => {
    const bill = new Bill(usd, entry);
    while (bill.entry && !bill.isWarmAt(until)) bill.refresh(bill.entry.touchedAt + bill.entry.lifetimeMs - 1);
    return bill;
  };
  const cheapest = (bills: Bill[]): Bill => bills.reduce((best, bill) => (bill.usd < best.usd ? bill : best));
  return sum(
    chats.map((chat) => {
      let best = [new Bill(), new Bill()];
      for (const request of chat) {
        const { usd } = cheapest(best);
        best = [FIVE_MINUTES, ONE_HOUR].map((lifetimeMs, index) =>
          cheapest([bridged(best[index], request.at), new Bill(usd)].map((bill) => bill.request(request, lifetimeMs))),
        );
      }
      return cheapest(best).usd;
    }),
  );
}

/** The chats are one user's, in order, so the policy learns from the pauses of the earlier ones. */
export function costOfOurPolicy(chats: Request[][]): number {
  const pauses: Pause[] = [];
  const recent = (): Pause[] => pauses.slice(-limits.rememberedPauses);

  function sitOut(bill: Bill, next: Request | undefined): void {
    const { touchedAt: pausedAt, tokens: contextTokens } = bill.entry;
    const lengthMs = next ? next.at - pausedAt : null;
    if (lengthMs !== null && lengthMs < FIVE_MINUTES - limits.refreshLeadMs) return;
    const reasons = next?.reasons ?? [];
    const before = bill.usd;
    for (;;) {
      const spent = { spentUsd: bill.usd - before, dearestUsd: 0 };
      const terms = { now: bill.entry.touchedAt, prices, contextTokens, reasons, pauses: recent() };
      const decision = decideRefresh({ ...bill.entry, ...terms, ...spent, pausedAt });
      if (decision.kind === "none" || (next && decision.at >= next.at)) break;
      bill.refresh(decision.at);
    }
    pauses.push({ kind: pauseKindOf(reasons), lengthMs, contextTokens });
  }

  return sum(
    chats.map((chat) => {
      const bill = new Bill();
      for (const [index, request] of chat.entries()) {
        const warmLifetimeMs = bill.isWarmAt(request.at) ? bill.entry.lifetimeMs : null;
        const terms = { now: request.at, prices, contextTokens: request.tokens, reasons: [], pauses: recent() };
        bill.request(request, takesHour({ ...terms, warmLifetimeMs }) ? ONE_HOUR : FIVE_MINUTES);
        if (bill.entry) sitOut(bill, chat[index + 1]);
      }
      return bill.usd;
    }),
  );
}
