import { expect, test } from "vitest";
import { estimateResend } from "./resend.ts";

const MINUTE = 60_000;
const now = Date.parse("2030-01-01T12:00:00Z");
const model = { id: "a", contextTokens: 100_000, prices: { cacheWrite: 4 } };
const turn = (id, contextTokens, minutesAgo) => ({
  model: id,
  usage: { contextTokens },
  endedAt: new Date(now - minutesAgo * MINUTE).toISOString(),
});

test("a model that has not seen the chat is sent all of it", () => {
  expect(estimateResend(model, [turn("b", 50_000, 1)], now)).toEqual({ tokens: 50_000, dollars: 0.2, fits: true });
});

test("a model that saw it lately is sent only what came since", () => {
  expect(estimateResend(model, [turn("a", 45_000, 2), turn("b", 50_000, 1)], now).tokens).toBe(5000);
});

test("after its cache has expired, even the same model is sent all of it", () => {
  expect(estimateResend(model, [turn("a", 50_000, 6)], now).tokens).toBe(50_000);
});

test("a history over the window does not fit", () => {
  expect(estimateResend(model, [turn("b", 150_000, 1)], now).fits).toBe(false);
});
