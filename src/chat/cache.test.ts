import { expect, test } from "vitest";
import {
  type CacheRequest,
  cacheRulesOf,
  defaultLifetimeMs,
  FIVE_MINUTES,
  ONE_HOUR,
  predictCacheUse,
} from "./cache.ts";

const claude = cacheRulesOf(undefined, "claude-sonnet-5-6");
const key = { model: "a", account: "work", settings: "s", hasImages: false, lifetimeMs: FIVE_MINUTES };
const entry = { ...key, tokens: 50_000, touchedAt: 0 };
const request = { ...key, tokens: 51_000, at: FIVE_MINUTES - 1 };

test.each<[Partial<CacheRequest>, string | null, number]>([
  [{}, null, 50_000],
  [{ settings: null }, null, 50_000],
  [{ at: FIVE_MINUTES }, "expired", 0],
  [{ model: "b" }, "other_model", 0],
  [{ account: "home" }, "other_account", 0],
  [{ settings: "t" }, "settings", 0],
  [{ hasImages: true, sharedTokens: 20_000 }, "first_image", 20_000],
  [{ isSummarised: true }, "summarised", 0],
])("a request with %j misses for %s, and reads %i tokens", (change, miss, read) => {
  const tokens = { inputTokens: 0, cacheReadTokens: read, cacheWriteTokens: 51_000 - read };
  expect(predictCacheUse(claude, entry, { ...request, ...change })).toMatchObject({ miss, tokens });
});

test("a prompt below the minimum is plain input, and leaves no entry", () => {
  const use = predictCacheUse(cacheRulesOf(undefined, "claude-haiku-4-5"), null, { ...request, tokens: 4095 });
  expect(use).toMatchObject({ tokens: { inputTokens: 4095, cacheWriteTokens: 0 }, entry: null });
});

test.each([
  [undefined, "claude-opus-5-6", "key", FIVE_MINUTES, true],
  [undefined, "claude-opus-5-6", "plan", ONE_HOUR, true],
  [undefined, "claude-opus-5-6", "extra_usage", FIVE_MINUTES, true],
  ["openai-compatible", "anthropic/claude-opus-5.6", "key", FIVE_MINUTES, true],
  ["codex", "gpt-6.2-sol", "plan", 30 * 60_000, true],
  ["openai", "gpt-5", "key", 10 * 60_000, false],
  ["google", "gemini-4-neon", "key", FIVE_MINUTES, false],
])("%s %s on a %s keeps a prefix for %i ms", (kind, name, payer, lifetimeMs, isKnown) => {
  const rules = cacheRulesOf(kind, name);
  expect([defaultLifetimeMs(rules, payer), rules.isLifetimeKnown]).toEqual([lifetimeMs, isKnown]);
});
