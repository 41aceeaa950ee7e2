import { expect, test } from "vitest";
import { costOf } from "./pricing.ts";

const none = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };
const flat = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const times = (factor: number) => ({
  input: 3 * factor,
  output: 15 * factor,
  cacheRead: 0.3 * factor,
  cacheWrite: 3.75 * factor,
});
const tiered = {
  ...flat,
  tiers: [
    { aboveTokens: 100_000, ...times(2) },
    { aboveTokens: 500_000, ...times(10) },
  ],
};

test.each([
  ["a write for five minutes", { cacheWriteTokens: 100_000 }, flat, 0.375],
  ["a write for an hour", { cacheWriteTokens: 100_000, cacheWrite1hTokens: 100_000 }, flat, 0.6],
  [
    "both, at a stated price",
    { cacheWriteTokens: 100_000, cacheWrite1hTokens: 20_000 },
    { ...flat, cacheWrite1h: 5 },
    0.4,
  ],
  ["a prompt at a tier's edge", { inputTokens: 100_000 }, tiered, 0.3],
  [
    "a prompt that its cached part lifts above it",
    { inputTokens: 1000, cacheReadTokens: 100_000, outputTokens: 1000 },
    tiered,
    0.096,
  ],
  ["a prompt in the highest tier", { inputTokens: 1_000_000 }, tiered, 30],
  ["searches", { webSearches: 3 }, { ...flat, webSearch: 0.01 }, 0.03],
])("%s has its price", (_, tokens, prices, usd) => {
  expect(costOf({ ...none, ...tokens }, prices)).toBeCloseTo(usd, 9);
});

test("output that is reported apart has the tier of its prompt", () => {
  expect(costOf({ ...none, outputTokens: 1000 }, tiered, 100_001)).toBeCloseTo(0.03, 9);
});
