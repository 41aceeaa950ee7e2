import type { CacheMiss } from "./reasons.ts";
import type { TokenCounts } from "./turn.ts";

// This is the one model of the providers' prompt caches. The meter's causes, the forecast and the refresh policy all
// call it. Times are in milliseconds, and sizes in tokens.

const MINUTE = 60_000;
export const FIVE_MINUTES = 5 * MINUTE;
export const ONE_HOUR = 60 * MINUTE;

/** What a vendor says of a model's cache. */
export interface CacheRules {
  /** An entry lives this long from the start of the last request that wrote or read it. */
  lifetimeMs: number;
  /** The vendor states that lifetime. Otherwise it is our guess, which is neither shown nor worth a refresh. */
  isLifetimeKnown: boolean;
  /** A request may ask for this lifetime instead, at a higher price for what it writes. */
  longLifetimeMs: number | null;
  /** A shorter prompt is not cached. */
  minTokens: number;
  /** The first image of a conversation loses all its messages, though not the system prompt and the tools. */
  isLostByFirstImage: boolean;
  /** Another thinking level loses only the messages too. */
  keepsSystemPrompt: boolean;
}

/** From Anthropic's guide to prompt caching. The first match counts. */
const claudeMinimums: [RegExp, number][] = [
  [/haiku|opus-4[-.][56]/, 4096],
  [/opus-4[-.]7/, 2048],
  [/(opus|fable)-[5-9]/, 512],
];

/** `kind` is the kind of provider, which Claude's own has not, and `name` is the provider's name for the model. */
export function cacheRulesOf(kind: string | undefined, name: string): CacheRules {
  if (kind === undefined || /claude/i.test(name)) {
    return {
      lifetimeMs: FIVE_MINUTES,
      isLifetimeKnown: true,
      // Only Claude's own runtime can ask for the hour.
      longLifetimeMs: kind === undefined ? ONE_HOUR : null,
      minTokens: claudeMinimums.find(([pattern]) => pattern.test(name))?.[1] ?? 1024,
      isLostByFirstImage: true,
      keepsSystemPrompt: true,
    };
  }
  const guessed = {
    lifetimeMs: FIVE_MINUTES,
    isLifetimeKnown: false,
    longLifetimeMs: null,
    isLostByFirstImage: false,
    keepsSystemPrompt: false,
  };
  if (kind === "openai" || kind === "codex") {
    // OpenAI promises 30 minutes from GPT-5.6 on. Before that it says five to ten, and a real chat hit after six.
    const isLifetimeKnown = /^gpt-(5\.[6-9]|[6-9])/.test(name);
    return { ...guessed, lifetimeMs: (isLifetimeKnown ? 30 : 10) * MINUTE, isLifetimeKnown, minTokens: 1024 };
  }
  if (/gemini/i.test(name)) return { ...guessed, minTokens: /gemini-2/i.test(name) ? 2048 : 4096 };
  return { ...guessed, minTokens: 1024 };
}

/** Left to itself, Claude's binary asks for the hour on a subscription. Usage beyond the plan gets five minutes. */
export function defaultLifetimeMs(rules: CacheRules, payerKind: string | undefined): number {
  return (payerKind === "plan" && rules.longLifetimeMs) || rules.lifetimeMs;
}

/** An entry serves only a request that agrees with it in all of these. */
interface CacheKey {
  model: string;
  account: string | null;
  /** The digest of the tools, options and thinking level. Null is unknown, and agrees with any. */
  settings: string | null;
  hasImages: boolean;
}

/** What a provider holds of a chat. */
export interface CacheEntry extends CacheKey {
  tokens: number;
  /** The last request that wrote or read it started at this time. */
  touchedAt: number;
  lifetimeMs: number;
}

export interface CacheRequest extends CacheKey {
  /** The request starts at this time. */
  at: number;
  /** The size of the whole prompt. */
  tokens: number;
  /** The lifetime that it asks for. */
  lifetimeMs: number;
  /** This much of the prompt's start, such as the tools, is cached whatever becomes of the entry. */
  sharedTokens?: number;
  /** A summary or a clear has given the history a new start since the entry was written. */
  isSummarised?: boolean;
}

/** How a request's prompt is billed. */
export interface CacheUse {
  tokens: TokenCounts;
  /** Why the entry does not serve the history. It is null where it does, and where there was no entry. */
  miss: CacheMiss | null;
  /** What the provider holds afterwards. */
  entry: CacheEntry | null;
}

export function expiryOf({ touchedAt, lifetimeMs }: Pick<CacheEntry, "touchedAt" | "lifetimeMs">): number {
  return touchedAt + lifetimeMs;
}

/** Says why an entry will not serve a request's history, or gives null if it will. */
export function missOf(rules: CacheRules, entry: CacheEntry, request: CacheRequest): CacheMiss | null {
  if (request.isSummarised) return "summarised";
  if (entry.model !== request.model) return "other_model";
  if (entry.account !== request.account) return "other_account";
  if (entry.settings !== null && request.settings !== null && entry.settings !== request.settings) return "settings";
  if (request.at >= expiryOf(entry)) return "expired";
  if (!rules.isLostByFirstImage || entry.hasImages === request.hasImages) return null;
  return request.hasImages ? "first_image" : "settings";
}

/** Predicts what a request reads from the cache and writes to it. A refresh is a request of the entry's own size. */
export function predictCacheUse(rules: CacheRules, entry: CacheEntry | null, request: CacheRequest): CacheUse {
  const { model, account, settings, hasImages, tokens, at } = request;
  const none = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };
  if (tokens < rules.minTokens) return { tokens: { ...none, inputTokens: tokens }, miss: null, entry: null };
  const miss = entry && missOf(rules, entry, request);
  const cacheReadTokens = Math.min(tokens, entry && !miss ? entry.tokens : (request.sharedTokens ?? 0));
  const cacheWriteTokens = tokens - cacheReadTokens;
  const cacheWrite1hTokens = request.lifetimeMs === ONE_HOUR ? cacheWriteTokens : 0;
  return {
    tokens: { ...none, cacheReadTokens, cacheWriteTokens, cacheWrite1hTokens },
    miss,
    entry: { model, account, settings, hasImages, tokens, touchedAt: at, lifetimeMs: request.lifetimeMs },
  };
}
