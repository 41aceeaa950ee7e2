import { limits } from "../../src/chat/limits.ts";
import type { Model } from "../../src/chat/model.ts";
import type { Turn } from "../../src/chat/turn.ts";

interface Resend {
  tokens: number;
  dollars: number | null;
  fits: boolean;
}

/** The estimate is per model, because each has its own cache, which soon expires. */
export function estimateResend(model: Model, turns: Turn[], now: number): Resend {
  const history = turns.at(-1)?.usage.contextTokens ?? 0;
  const visit = turns.findLast((turn) => turn.model === model.id);
  const isWarm = visit && (visit.endedAt === null || now - Date.parse(visit.endedAt) < limits.cacheLifeMs);
  const tokens = Math.max(0, history - (isWarm ? visit.usage.contextTokens : 0));
  return {
    tokens,
    dollars: model.prices && (tokens * model.prices.cacheWrite) / 1e6,
    fits: history <= model.contextTokens,
  };
}
