import type { Forecast } from "../chat/forecast.ts";
import type { CacheMiss } from "../chat/reasons.ts";
import { formatCost, plural } from "./amounts.ts";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** A plan bills no dollars, so its share is told in tokens. */
function amountOf({ isOnPlan }: Forecast, tokens: number, usd: number | null): string {
  if (isOnPlan) return `~${compact.format(tokens)} tokens of your plan`;
  return usd === null ? `~${compact.format(tokens)} tokens` : `~${formatCost(usd)}`;
}

/** Says what choosing a model means for the next send. */
export function describeChoice(forecast: Forecast): string {
  const { fits, cacheMiss, uncachedTokens, cacheReadTokens, costUsd, isOnPlan } = forecast;
  if (!fits) return "needs a summary to fit";
  const price = isOnPlan ? " · plan" : costUsd === null ? "" : ` · ${formatCost(costUsd)}`;
  const isCached = !cacheMiss && uncachedTokens < cacheReadTokens;
  return isCached ? `cached${price}` : `sends ~${compact.format(uncachedTokens)} tokens${price}`;
}

const shortCauses: Partial<Record<CacheMiss, string>> = {
  expired: "The cache has expired",
  other_model: "Not cached for this model",
  other_account: "Not cached for this account",
  settings: "New settings reset the cache",
  first_image: "A first image resets the cache",
};

/** Says how long the cache holds, or what a send costs without it. Gives null where there is nothing to weigh. */
export function describeCache(forecast: Forecast, now: number): string | null {
  const { cacheMiss, cachedUntil, contextTokens, uncachedTokens, costUsd, coldCostUsd } = forecast;
  if (costUsd === null && !forecast.isOnPlan) return null;
  if (cacheMiss) {
    const cause = shortCauses[cacheMiss.reason] ?? "Not cached yet";
    return `${cause} · a send takes ${amountOf(forecast, uncachedTokens, costUsd)}`;
  }
  if (cachedUntil === null) return null;
  const minutes = Math.round((Date.parse(cachedUntil) - now) / 60_000);
  const left = minutes < 1 ? "under a minute" : `${minutes} min`;
  return `Cached for ${left} · then a send takes ${amountOf(forecast, contextTokens, coldCostUsd)}`;
}

export function describeCompaction({ paysOffAfter }: NonNullable<Forecast["compaction"]>): string {
  return paysOffAfter === 0 ? "pays off at once" : `pays off after ${plural(paysOffAfter, "request")}`;
}
