import { expiryOf, FIVE_MINUTES, ONE_HOUR } from "../chat/cache.ts";
import { limits } from "../chat/limits.ts";
import type { Prices } from "../chat/model.ts";
import { ratesAt } from "../chat/pricing.ts";

/** Why another request is expected. Times here are milliseconds since the epoch. */
export type RefreshReason =
  { kind: "turn" | "visit" | "person" } | { kind: "due"; at: number } | { kind: "kept"; until: number };

/** A pause that has no other reason is judged by the user's `habit` of coming back unannounced. */
export type PauseKind = RefreshReason["kind"] | "habit";

/** A time between the starts of two requests on one cache that was long enough to ask for a refresh. */
export interface Pause {
  /** This is the strongest reason when the first refresh fell due, as `pauseKindOf` gives it. */
  kind: PauseKind;
  /** This is null if no request has followed. */
  lengthMs: number | null;
  contextTokens: number;
}

interface CacheTerms {
  now: number;
  prices: Prices;
  contextTokens: number;
  reasons: readonly RefreshReason[];
  /** These are the user's own recent pauses in all chats, without the present one. */
  pauses: readonly Pause[];
}

export interface RefreshInput extends CacheTerms {
  lifetimeMs: number;
  /** The last real request started then. */
  pausedAt: number;
  /** The last real request or refresh started then. */
  touchedAt: number;
  /** The refreshes of this pause have cost this much, and the dearest of them that much. */
  spentUsd: number;
  dearestUsd: number;
}

export type RefreshDecision =
  | { kind: "refresh"; at: number; reason: PauseKind; costUsd: number; missUsd: number }
  | { kind: "none"; why: "no_gain" | "expired" | "no_reason" | "unlikely" | "limit" };

const strongestFirst = ["kept", "turn", "visit", "due", "person"] as const;

/**
 * Until a user's own pauses outweigh it, this share of the pauses of each kind is taken to end at all. Of those, half
 * are taken to end with each doubling of the time, which is about how the pauses of real chats fall off.
 */
const assumedToEnd = { turn: 0.95, visit: 0.8, person: 0.8, habit: 0 };
const assumedPauses = 4;
/** Fewer returns are often chance: acting on three wasted more than it saved on real pauses. */
const returnsForHabit = 10;

export function pauseKindOf(reasons: readonly RefreshReason[]): PauseKind {
  return strongestFirst.find((kind) => reasons.some((reason) => reason.kind === kind)) ?? "habit";
}

/** Decides when to refresh next if the reasons stay as they are. The caller asks again then, and when they change. */
export function decideRefresh(input: RefreshInput): RefreshDecision {
  const { now, lifetimeMs, reasons } = input;
  const missUsd = missCost(input, lifetimeMs);
  const costUsd = Math.max(refreshCost(input), input.dearestUsd);
  const limitUsd = missUsd * limits.refreshShareOfMiss;
  const expiresAt = expiryOf(input);
  if (costUsd >= missUsd) return { kind: "none", why: "no_gain" };
  if (now >= expiresAt) return { kind: "none", why: "expired" };

  const at = Math.max(now, expiresAt - limits.refreshLeadMs);
  const refresh = (reason: PauseKind): RefreshDecision => ({ kind: "refresh", at, reason, costUsd, missUsd });
  if (reasons.some((reason) => reason.kind === "kept" && reason.until >= expiresAt)) return refresh("kept");
  if (costUsd > limitUsd) return { kind: "none", why: "no_gain" };

  const fromMs = at - input.pausedAt;
  const stepMs = lifetimeMs - limits.refreshLeadMs;
  const allowed = limits.refreshesPerPause - refreshesFor(fromMs, lifetimeMs) + 1;
  const affordable = Math.min(allowed, Math.floor((limitUsd - input.spentUsd) / costUsd));
  if (affordable < 1) return { kind: "none", why: "limit" };
  const outlook = { fromMs, stepMs, affordable, costUsd, missUsd };
  const pays = (kind: keyof typeof assumedToEnd) => paysToGoOn(stillPausedAt(kind, input.pauses), outlook);
  const expected = (["turn", "visit", "person"] as const).filter((kind) => reasons.some((it) => it.kind === kind));
  const likely = expected.find(pays);
  if (likely) return refresh(likely);

  const dueTimes = reasons.flatMap((reason) => (reason.kind === "due" && reason.at >= expiresAt ? reason.at : []));
  if (Math.min(...dueTimes) <= at + affordable * stepMs + limits.refreshLeadMs) return refresh("due");
  if (hasHabit(input.pauses) && pays("habit")) return refresh("habit");
  return { kind: "none", why: expected.length > 0 ? "unlikely" : dueTimes.length > 0 ? "limit" : "no_reason" };
}

export interface LifetimeInput extends CacheTerms {
  /** This is the lifetime of the cache that the request will read, or null if it will write the whole context. */
  warmLifetimeMs: number | null;
}

/**
 * Says whether a request that may write to the 1-hour cache should do so. The choice is made when the whole context is
 * written, since the vendor does not say that a later mark lengthens the life of what was written for five minutes.
 */
export function takesHour(input: LifetimeInput): boolean {
  const { prices, contextTokens, warmLifetimeMs } = input;
  if (warmLifetimeMs !== null) return warmLifetimeMs > FIVE_MINUTES;
  const rates = ratesAt(prices, contextTokens);
  const premiumPerToken = (rates.cacheWrite1h - rates.cacheWrite) / 1e6;

  const keptMs = Math.max(0, ...input.reasons.map((it) => (it.kind === "kept" ? it.until - input.now : 0)));
  const spared = refreshesFor(keptMs, FIVE_MINUTES) - refreshesFor(keptMs, ONE_HOUR);
  if (spared * refreshCost(input) > premiumPerToken * contextTokens) return true;

  // Every stretch of work pays the premium once, on all that it wrote, and each pause within it is then free.
  let gainUsd = 0;
  let tokens = 0;
  for (const pause of input.pauses) {
    tokens += pause.contextTokens;
    if (endsWithinHour(pause)) gainUsd += costOnFiveMinutes(pause, input);
    else gainUsd -= premiumPerToken * pause.contextTokens;
  }
  // The margin keeps a few lucky pauses from deciding.
  const usualTokens = tokens / Math.max(1, input.pauses.length);
  return gainUsd > (assumedPauses / 2) * premiumPerToken * usualTokens;
}

type Sized = Pick<CacheTerms, "prices" | "contextTokens">;

/** A miss costs this much more than a hit. */
function missCost({ prices, contextTokens }: Sized, lifetimeMs: number): number {
  const { cacheRead, cacheWrite, cacheWrite1h } = ratesAt(prices, contextTokens);
  return (((lifetimeMs === ONE_HOUR ? cacheWrite1h : cacheWrite) - cacheRead) * contextTokens) / 1e6;
}

function refreshCost({ prices, contextTokens }: Sized): number {
  const { cacheRead, cacheWrite, output } = ratesAt(prices, contextTokens);
  const question = cacheWrite * limits.refreshInputTokens + output * limits.refreshOutputTokens;
  return (cacheRead * contextTokens + question) / 1e6;
}

function refreshesFor(pauseMs: number, lifetimeMs: number): number {
  return Math.floor(pauseMs / (lifetimeMs - limits.refreshLeadMs));
}

function endsWithinHour(pause: Pause): pause is Pause & { lengthMs: number } {
  return pause.lengthMs !== null && pause.lengthMs < ONE_HOUR;
}

function hasHabit(pauses: readonly Pause[]): boolean {
  return pauses.filter((pause) => pause.kind === "habit" && endsWithinHour(pause)).length >= returnsForHabit;
}

/** Gives what a past pause would cost if it were bridged by refreshes as far as their limit allows. */
function costOnFiveMinutes({ lengthMs, contextTokens }: Pause & { lengthMs: number }, { prices }: CacheTerms): number {
  const missUsd = missCost({ prices, contextTokens }, FIVE_MINUTES);
  const bridgeUsd = refreshesFor(lengthMs, FIVE_MINUTES) * refreshCost({ prices, contextTokens });
  return bridgeUsd <= missUsd * limits.refreshShareOfMiss ? bridgeUsd : missUsd;
}

/** Gives a function that counts how many pauses of a kind, both real and assumed, last longer than a time. */
function stillPausedAt(kind: keyof typeof assumedToEnd, pauses: readonly Pause[]): (ms: number) => number {
  const lengths = pauses.flatMap((pause) => (pause.kind === kind ? (pause.lengthMs ?? Number.POSITIVE_INFINITY) : []));
  return (ms) => {
    const assumed = 1 - assumedToEnd[kind] * (1 - Math.min(1, FIVE_MINUTES / ms));
    return assumedPauses * assumed + lengths.filter((length) => length > ms).length;
  };
}

interface Outlook {
  /** The pause has lasted this long at the next refresh, and each one after it follows a step later. */
  fromMs: number;
  stepMs: number;
  affordable: number;
  costUsd: number;
  missUsd: number;
}

/** Says whether any affordable number of further refreshes is expected to save more than it costs. */
function paysToGoOn(stillPaused: (ms: number) => number, outlook: Outlook): boolean {
  const { fromMs, stepMs, costUsd, missUsd } = outlook;
  let gainUsd = 0;
  for (let step = 0; step < outlook.affordable; step++) {
    const sentMs = fromMs + step * stepMs;
    // A request that comes within the lead would have hit without this refresh.
    const expiresMs = sentMs + limits.refreshLeadMs;
    const saved = stillPaused(expiresMs) - stillPaused(expiresMs + stepMs);
    gainUsd += saved * missUsd - stillPaused(sentMs) * costUsd;
    if (gainUsd > 0) return true;
  }
  return false;
}
