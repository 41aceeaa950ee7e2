import { createRequire } from "node:module";
import type * as Library from "@pydantic/genai-prices";
import { limits } from "../chat/limits.ts";
import { claudeNameOf, type Prices, withoutDate } from "../chat/model.ts";

/** A seller is known by its name, such as `anthropic` or `groq`, or by the address of its API. */
export type Seller = { name: string } | { baseUrl: string };

function claude(input: number, cacheRead: number): Prices {
  return { input, output: input * 5, cacheRead, cacheWrite: input * 1.25, cacheWrite1h: input * 2, webSearch: 0.01 };
}

function gpt(input: number, cacheRead: number): Prices {
  const long = { input: input * 2, output: input * 7.5, cacheRead: cacheRead * 2, cacheWrite: input * 2.5 };
  const tiers = [{ aboveTokens: 272_000, ...long }];
  return { input, output: input * 5, cacheRead, cacheWrite: input * 1.25, tiers, webSearch: 0.01 };
}

function gemini(input: number, cacheRead: number): Prices {
  return { input, output: input * 5, cacheRead, cacheWrite: input };
}

/** The library lacks these models. A test says when it has learnt one of them. */
export const ownPrices: ReadonlyMap<string, Prices> = new Map([
  ["anthropic/claude-sonnet-5-6", claude(2, 0.1)],
  ["anthropic/claude-opus-5-6", claude(4, 0.2)],
  ["anthropic/claude-fable-5-2", claude(8, 0.2)],
  ["openai/gpt-6.2-sol", gpt(2, 0.1)],
  ["openai/gpt-6.1-terra", gpt(1, 0.05)],
  ["google/gemini-4-hydrogen", gemini(1.5, 0.075)],
  ["google/gemini-4-neon", gemini(3, 0.15)],
  ["google/gemini-4-carbon", gemini(4, 0.2)],
]);

/** Loading takes time and memory, so it waits for the first lookup. It fetches nothing without `updatePrices`. */
let library: typeof Library | undefined;

/** Gives what a seller asked for a model at that time, or null if that is not known. */
export function listPricesOf(seller: Seller, model: string, at = new Date()): Prices | null {
  if ("baseUrl" in seller) return lookUp({ providerApiUrl: seller.baseUrl }, model, at);
  const name = seller.name === "anthropic" ? (claudeNameOf(model) ?? model) : model.replace(/^models\//, "");
  return ownPrices.get(`${seller.name}/${withoutDate(name)}`) ?? lookUp({ providerId: seller.name }, name, at);
}

/** Gives the prices of a model's maker. An open model has none, since it may have run on one's own machine. */
export function makersPricesOf(model: string, at?: Date): Prices | null {
  const name = model.slice(model.lastIndexOf("/") + 1);
  if (claudeNameOf(name)) return listPricesOf({ name: "anthropic" }, name, at);
  if (/^(gpt-|o)\d/.test(name)) return listPricesOf({ name: "openai" }, name, at);
  return name.startsWith("gemini-") ? listPricesOf({ name: "google" }, name, at) : null;
}

/** The library searches all its models for each answer, and a turn asks several times before its first token. */
const constantPrices = new Map<string, Prices | null>();

function lookUp(seller: Library.ProviderFindOptions, model: string, timestamp: Date): Prices | null {
  const key = JSON.stringify([seller, model]);
  const known = constantPrices.get(key);
  if (known !== undefined) return known;
  library ??= createRequire(import.meta.url)("@pydantic/genai-prices") as typeof Library;
  const { findProvider, calcPrice } = library;
  const provider = findProvider(seller);
  const found = provider && calcPrice({}, model, { providerId: provider.id, timestamp });
  const prices = found ? pricesFrom(found.model_price) : null;
  if (constantPrices.size >= limits.cachedPrices) constantPrices.clear();
  // A list holds prices that depend on the day or the hour.
  if (!Array.isArray(found?.model.prices)) constantPrices.set(key, prices);
  return prices;
}

/** The library gives each price its own tiers. */
function pricesFrom(price: Library.ModelPrice): Prices | null {
  if (price.input_mtok === undefined || price.output_mtok === undefined) return null;
  // `Prices` cannot hold a fee for each request, and without it the cost would be far too low.
  if (price.requests_kcount !== undefined) return null;
  const above = (tokens: number): Prices => {
    const rate = (key: string): number | undefined => {
      const given = price[key];
      if (typeof given !== "object") return given;
      return given.tiers.findLast(({ start }) => start <= tokens)?.price ?? given.base;
    };
    const [input = 0, output = 0, cacheWrite1h] = ["input_mtok", "output_mtok", "cache_write_1h_mtok"].map(rate);
    const [cacheRead = input, cacheWrite = input] = ["cache_read_mtok", "cache_write_mtok"].map(rate);
    return { input, output, cacheRead, cacheWrite, ...(cacheWrite1h !== undefined && { cacheWrite1h }) };
  };
  const starts = Object.values(price).flatMap((given) => (typeof given === "object" ? given.tiers : []));
  const tiers = [...new Set(starts.map(({ start }) => start))].map((start) => ({
    aboveTokens: start,
    ...above(start),
  }));
  const searches = price.web_searches_kcount;
  return {
    ...above(0),
    ...(tiers.length > 0 && { tiers }),
    ...(typeof searches === "number" && { webSearch: searches / 1000 }),
  };
}
