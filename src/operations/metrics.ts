import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Turn } from "../chat/turn.ts";
import type { EngineLifecycle } from "../engine/index.ts";
import type { Store } from "../store/store.ts";
import { countOpenTurns } from "../store/turns.ts";

/** Returns prometheus metrics since this start. No label names a chat, a project or an account. */
export function createMetrics(
  store: Store,
  seats: EngineLifecycle["seats"],
): { observe(turn: Turn): void; read(): Promise<string> } {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `throughline_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const turns = new Counter(named("turns_total", "Turns that have ended.", "status", "kind", "reason"));
  const misses = new Counter(named("cache_misses_total", "Turns whose history was not cached.", "reason"));
  const tokens = new Counter(named("tokens_total", "Input read from the cache or not, and output.", "model", "type"));
  const share = new Gauge(named("cache_share", "The share of all input tokens that was read from the cache."));
  const open = new Gauge(named("open_turns", "Turns that are queued or running.", "status"));
  const pool = new Gauge(named("pool_seats", "Agent processes, turns that wait for one, and the cap.", "state"));
  const firstToken = new Histogram({
    ...named("first_token_seconds", "From a turn's start to the model's first output.", "kind"),
    buckets: [0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 90],
  });
  let [cached, input] = [0, 0];
  let hasDefaults = false;

  return {
    observe({ status, model, continuity, usage }) {
      const { kind = "none", reason = "none", cacheMiss } = continuity ?? {};
      turns.inc({ status, kind, reason });
      if (cacheMiss) misses.inc({ reason: cacheMiss.reason });
      tokens.inc({ model, type: "cached" }, usage.cacheReadTokens);
      tokens.inc({ model, type: "uncached" }, usage.uncachedTokens);
      tokens.inc({ model, type: "output" }, usage.outputTokens);
      if (usage.firstTokenMs !== null) firstToken.observe({ kind }, usage.firstTokenMs / 1000);
      cached += usage.cacheReadTokens;
      input += usage.cacheReadTokens + usage.uncachedTokens;
    },
    async read() {
      // These are collected only once somebody reads them, since watching the event loop keeps a timer running.
      if (!hasDefaults) collectDefaultMetrics({ register: registry });
      hasDefaults = true;
      share.set(input === 0 ? 0 : cached / input);
      for (const [status, count] of Object.entries(await countOpenTurns(store.db))) open.set({ status }, count);
      for (const [state, count] of Object.entries(seats())) pool.set({ state }, count);
      return registry.metrics();
    },
  };
}
