import { expect, test } from "vitest";
import { compactionGain } from "./compaction-gain.ts";

const prices = { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 };
const none = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };
const cold = (cacheWriteTokens: number) => ({ ...none, cacheWriteTokens });

test("compacting first is offered only where it soon pays", () => {
  const gainAt = (tokens: number, summarising = cold(tokens)) =>
    compactionGain(cold(tokens), summarising, 14_000, prices);
  // The summary and the new start cost $0.085 more, and each later request reads $0.0182 less.
  expect(gainAt(200_000)).toEqual({ costUsd: expect.closeTo(0.585), paysOffAfter: 5 });
  expect([gainAt(15_000), gainAt(60_000)]).toEqual([null, null]);
  expect(gainAt(200_000, { ...none, cacheReadTokens: 200_000 })?.paysOffAfter).toBe(0);
});
