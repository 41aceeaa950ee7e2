import type { ModelUsage } from "@anthropic-ai/claude-agent-sdk/core";
import { expect, test } from "vitest";
import { costOfReport, type UsageReport } from "../../chat/pricing.ts";
import { UsageTally } from "./usage-tally.ts";

const model = "claude-opus-5-6";
/** A token costs a dollar by our prices. */
const prices = { input: 1e6, output: 1e6, cacheRead: 1e6, cacheWrite: 1e6 };
const sum = (reports: UsageReport[]) => ({
  input: reports.reduce((all, { tokens }) => all + tokens.inputTokens, 0),
  usd: reports.reduce((all, report) => all + (costOfReport(report, prices, false) ?? Number.NaN), 0),
});
const total = (inputTokens: number, costUSD: number, more = {}) =>
  ({
    inputTokens,
    costUSD,
    outputTokens: 0,
    cacheReadInputTokens: 0,
    cacheCreationInputTokens: 0,
    webSearchRequests: 0,
    ...more,
  }) as ModelUsage;

test.each([
  ["the binary's estimate replaces ours", { [model]: total(10, 7) }, 10, 7],
  ["a guess of the binary's does not", { [model]: total(10, 7, { costBasis: "unknown" }) }, 10, 10],
  ["a cloud's spelling is the same model", { [`us.anthropic.${model}-v1[1m]`]: total(15, 7) }, 15, 7],
  ["tokens under another name count once", { alias: total(15, 7) }, 15, 15],
  ["another model adds its own", { [model]: total(10, 7), "claude-haiku-5-5": total(20, 2) }, 30, 9],
])("%s", (_, totals, input, usd) => {
  const tally = new UsageTally();
  expect(sum([tally.requestStarted(model, { input_tokens: 10 }), ...tally.turnEnded(totals)])).toEqual({ input, usd });
});

test("a request that the totals never hold keeps its cost, and hides nothing of the next turn", () => {
  const tally = new UsageTally();
  expect(sum([tally.requestStarted(model, { input_tokens: 10 }), ...tally.turnEnded({})]).usd).toBe(10);
  expect(sum(tally.turnEnded({ [model]: total(4, 3) }))).toEqual({ input: 4, usd: 3 });
});

test("a refresh is no part of the turn, and input that is told only at the end is the request's", () => {
  const tally = new UsageTally();
  tally.setAside(model, { inputTokens: 5, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 });
  const reports = [tally.requestStarted(model, {}), tally.requestEnded({ input_tokens: 10 })];
  expect(reports[1]?.main).toBe(true);
  expect(sum([...reports, ...tally.turnEnded({ [model]: total(15, 15) })])).toEqual({ input: 10, usd: 10 });
});
