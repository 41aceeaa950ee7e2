import { calcPrice } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { splitModelId } from "../chat/model.ts";
import { modelTable } from "../chat/model-table.ts";
import { Catalog, type Provider } from "./catalog.ts";
import { ownPrices } from "./list-prices.ts";

const compatible = (baseUrl: string) => ({ kind: "openai-compatible", baseUrl }) as Provider;
const providers = new Map([
  ["work", { kind: "openai" } as Provider],
  ["seek", compatible("https://api.deepseek.com/v1")],
  ["gateway", compatible("http://127.0.0.1:4000/v1")],
]);
const prices = { input: 1, output: 1, cacheRead: 1, cacheWrite: 1 };
const catalog = new Catalog(providers, { models: { "claude/claude-opus-4-5": { prices } } });
const none = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };

test.each([
  ["claude/claude-sonnet-5-5", { cacheReadTokens: 100_000 }, 0.01],
  ["claude/claude-haiku-5-5", { inputTokens: 100_001, outputTokens: 1000 }, 0.0525005],
  ["claude/claude-opus-5-6[1m]", { inputTokens: 1000 }, 0.004],
  ["claude/eu.anthropic.claude-sonnet-4-20250514-v1:0", { inputTokens: 1000 }, 0.003],
  ["claude/claude-3-5-haiku@20241022", { inputTokens: 1000 }, 0.0008],
  ["claude/global.anthropic.claude-opus-4-5-20251101-v1:0", { inputTokens: 1000 }, 0.001],
  ["github-copilot/claude-sonnet-5.6", { inputTokens: 1000 }, 0.002],
  ["codex/gpt-6.2-sol", { inputTokens: 1000, outputTokens: 10 }, 0.0021],
  ["openai-codex/gpt-6.2-sol", { inputTokens: 300_000, outputTokens: 1000, webSearches: 1 }, 1.225],
  ["work/gpt-5.5-2026-04-23", { inputTokens: 300_000 }, 3],
  ["google/gemini-2.5-pro", { inputTokens: 100_000, cacheReadTokens: 200_000 }, 0.3],
  ["gateway/gpt-5.5", { inputTokens: 1000 }, null],
  ["ollama/gpt-oss:20b", { inputTokens: 1000 }, null],
  ["claude/claude-sonnet-9", { inputTokens: 1000 }, null],
])("%s has its price", (model, tokens, usd) => {
  expect(catalog.costOf({ model, tokens: { ...none, ...tokens } })).toEqual(usd && expect.closeTo(usd, 9));
});

test("a price is that of its day, and a compatible server's is known by its address", () => {
  const on = (day: string) => catalog.pricesOf("google/gemini-3.8-flash", new Date(day))?.input;
  expect([on("2026-12-31"), on("2027-01-02")]).toEqual([0.75, 1.5]);
  expect(catalog.pricesOf("seek/deepseek-chat")?.input).toBeGreaterThan(0);
});

test("our own prices are only those that the library lacks, and together they cover the built-in models", () => {
  const known = [...ownPrices.keys()]
    .map(splitModelId)
    .filter(({ provider, name }) => calcPrice({}, name, { providerId: provider }));
  expect(known).toEqual([]);
  expect(Object.keys(modelTable).filter((id) => !catalog.pricesOf(id))).toEqual(["codex/gpt-6.3-astra"]);
});
