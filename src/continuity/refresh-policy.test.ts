import fc from "fast-check";
import { expect, test } from "vitest";
import { decideRefresh, pauseKindOf, takesHour } from "./refresh-policy.ts";

const MINUTE = 60_000;
const prices = { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 };
const tier = { ...prices, aboveTokens: 50_000, cacheRead: 0.2 };
const terms = { now: 0, prices, contextTokens: 100_000, reasons: [], pauses: [] };
const start = { ...terms, lifetimeMs: 5 * MINUTE, pausedAt: 0, touchedAt: 0, spentUsd: 0, dearestUsd: 0 };
const turn = [{ kind: "turn" }];
const person = [{ kind: "person" }];
const due = (minutes) => [{ kind: "due", at: minutes * MINUTE }];
const kept = (minutes) => [{ kind: "kept", until: minutes * MINUTE }];
const past = (count, kind, minutes) =>
  Array.from({ length: count }, () => ({ kind, lengthMs: minutes && minutes * MINUTE, contextTokens: 100_000 }));

/** Follows the policy through a pause that never ends. */
function sitOut(given) {
  const input = { ...start, ...given };
  const refreshes = [];
  while (refreshes.length < 100) {
    const decision = decideRefresh(input);
    if (decision.kind === "none") return { refreshes, why: decision.why, spentUsd: input.spentUsd };
    refreshes.push(decision);
    Object.assign(input, { now: decision.at, touchedAt: decision.at, spentUsd: input.spentUsd + decision.costUsd });
  }
  throw new Error("The policy never stops.");
}

// At these prices a miss costs $0.24 more than a hit, and a refresh costs $0.0112.
test.each([
  ["nobody is expected", {}, 0, undefined, "no_reason"],
  ["the turn is not over", { reasons: turn }, 10, "turn", "limit"],
  ["the chat is on a visit", { reasons: [{ kind: "visit" }] }, 7, "visit", "unlikely"],
  ["a person is there", { reasons: person }, 7, "person", "unlikely"],
  ["this person never comes back", { reasons: person, pauses: past(60, "person", null) }, 0, undefined, "unlikely"],
  ["this person takes 40 minutes", { reasons: person, pauses: past(5, "person", 40) }, 8, "person", "unlikely"],
  ["pauses of another kind say nothing", { reasons: turn, pauses: past(60, "person", null) }, 10, "turn", "limit"],
  ["this user comes back unannounced", { pauses: past(10, "habit", 12) }, 2, "habit", "no_reason"],
  ["nine returns are no habit", { pauses: past(9, "habit", 12) }, 0, undefined, "no_reason"],
  ["few return", { pauses: [...past(10, "habit", 12), ...past(190, "habit", null)] }, 0, undefined, "no_reason"],
  ["a prompt is due too late to reach", { reasons: due(55) }, 0, undefined, "limit"],
  ["the user asked for two hours", { reasons: kept(120) }, 26, "kept", "limit"],
  ["the cache outlasts what the user asked for", { reasons: kept(4) }, 0, undefined, "no_reason"],
  ["reads cost twice as much", { reasons: turn, prices: { ...prices, cacheRead: 0.2 } }, 5, "turn", "limit"],
  ["the context's tier reads dearer", { reasons: turn, prices: { ...prices, tiers: [tier] } }, 5, "turn", "limit"],
  ["a refresh has cost more than foreseen", { reasons: turn, dearestUsd: 0.05 }, 2, "turn", "limit"],
  ["the context is tiny", { reasons: turn, contextTokens: 1000 }, 0, undefined, "no_gain"],
  ["reads are not cheaper", { reasons: kept(60), prices: { ...prices, cacheRead: 2.5 } }, 0, undefined, "no_gain"],
  [
    "tokens are free",
    { reasons: turn, prices: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } },
    0,
    undefined,
    "no_gain",
  ],
  [
    "refreshes are free",
    { reasons: turn, prices: { ...prices, output: 0, cacheRead: 0, cacheWrite: 0 }, lifetimeMs: 60 * MINUTE },
    50,
    "turn",
    "limit",
  ],
  ["the cache is gone", { reasons: kept(60), now: 5 * MINUTE }, 0, undefined, "expired"],
  ["the cache lives an hour", { reasons: person, lifetimeMs: 60 * MINUTE }, 2, "person", "unlikely"],
])("refreshes of an endless pause when %s", (_, given, count, reason, why) => {
  const result = sitOut(given);
  expect([result.refreshes.length, result.refreshes[0]?.reason, result.why]).toEqual([count, reason, why]);
});

test("a refresh falls shortly before the expiry, or at once if its reason comes later", () => {
  expect(decideRefresh({ ...start, reasons: turn })).toMatchObject({ at: 270_000 });
  expect(decideRefresh({ ...start, reasons: person, now: 290_000 })).toMatchObject({ at: 290_000 });
});

test("a prompt that is due is waited for, unless the cache lasts until then", () => {
  expect(decideRefresh({ ...start, reasons: due(49) })).toMatchObject({ kind: "refresh", reason: "due" });
  expect(decideRefresh({ ...start, reasons: due(4.9) })).toEqual({ kind: "none", why: "no_reason" });
});

test("a pause is counted under its strongest reason", () => {
  expect([[], person, [...person, ...turn]].map(pauseKindOf)).toEqual(["habit", "person", "turn"]);
});

const breaks = [...past(8, "habit", 55), ...past(2, "habit", null)];
test.each([
  ["nothing is known", {}, false],
  ["most stretches of work hold breaks too long to bridge", { pauses: breaks }, true],
  ["the hour is far dearer", { pauses: breaks, prices: { ...prices, cacheWrite1h: 10 } }, false],
  ["the context is cached for five minutes", { pauses: breaks, warmLifetimeMs: 5 * MINUTE }, false],
  ["the context is cached for an hour", { warmLifetimeMs: 60 * MINUTE }, true],
  ["refreshes bridge the breaks for less", { pauses: [...past(8, "turn", 7), ...past(2, "habit", null)] }, false],
  ["most pauses outlast the hour", { pauses: [...past(8, "habit", 55), ...past(20, "habit", 90)] }, false],
  ["one break speaks for it", { pauses: past(1, "habit", 55) }, false],
  ["the user asked for two hours", { reasons: kept(120) }, true],
  ["the user asked for half an hour", { reasons: kept(30) }, false],
])("the choice of the 1-hour cache when %s", (_, given, expected) => {
  expect(takesHour({ ...terms, warmLifetimeMs: null, ...given })).toBe(expected);
});

test("left to itself the policy lets no cache lapse between refreshes, and spends at most half of the miss", () => {
  const minutes = fc.integer({ min: 1, max: 600 }).map((count) => count * MINUTE);
  const tokens = fc.integer({ min: 0, max: 1_000_000 });
  const kind = fc.constantFrom("turn", "visit", "person");
  const cases = fc.record({
    contextTokens: tokens,
    lifetimeMs: fc.constantFrom(5 * MINUTE, 30 * MINUTE, 60 * MINUTE),
    prices: fc.record({
      input: fc.constantFrom(0, 1, 2),
      output: fc.integer({ min: 0, max: 50 }),
      cacheRead: fc.constantFrom(0, 0.025, 0.1, 0.2, 1, 3),
      cacheWrite: fc.constantFrom(0, 1, 2.5, 10),
    }),
    reasons: fc.array(fc.oneof(fc.record({ kind }), fc.record({ kind: fc.constant("due"), at: minutes }))),
    pauses: fc.array(
      fc.record({ kind: fc.oneof(kind, fc.constant("habit")), lengthMs: fc.option(minutes), contextTokens: tokens }),
      { maxLength: 40, size: "max" },
    ),
  });
  let refreshed = 0;
  const property = fc.property(cases, (given) => {
    const { refreshes, spentUsd } = sitOut(given);
    const { input, cacheWrite, cacheRead } = given.prices;
    const write = given.lifetimeMs === 60 * MINUTE ? Math.max(2 * input, cacheWrite) : cacheWrite;
    const missUsd = ((write - cacheRead) * given.contextTokens) / 1e6;
    expect(spentUsd).toBeLessThanOrEqual(Math.max(0, missUsd / 2) + 1e-9);
    const gaps = refreshes.map(({ at }, index) => at - (refreshes[index - 1]?.at ?? 0));
    expect(gaps.filter((gap) => gap >= given.lifetimeMs || gap < given.lifetimeMs * 0.8)).toEqual([]);
    if (refreshes.length > 0) refreshed += 1;
  });
  fc.assert(property, { seed: 7, numRuns: 500 });
  expect(refreshed).toBeGreaterThan(100);
});
