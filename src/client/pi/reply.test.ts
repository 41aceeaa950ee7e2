import { expect, test } from "vitest";
import { ReplyWriter } from "./reply.ts";

test("a call that took two requests costs both, but does not look twice as long to pi", () => {
  const tokens = { inputTokens: 10, cacheWriteTokens: 90, cacheReadTokens: 300_000, outputTokens: 7 };
  const usage = { ...tokens, contextTokens: 150_100, estimatedCostUsd: 2 };
  expect(new ReplyWriter("m", () => {}).finish({ status: "done", usage }).usage).toMatchObject({
    ...{ input: 10, cacheWrite: 90, cacheRead: 150_000, output: 7, totalTokens: 150_107 },
    cost: { total: 2 },
  });
});
