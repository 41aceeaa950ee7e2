import { expect, test } from "vitest";
import { limits } from "../../chat/limits.ts";
import { retryAfterOf } from "../../runtimes/failure.ts";
import { decidePause, decideRetry } from "./retry.ts";

const defaults = { maxRetries: limits.maxRetries, firstPauseMs: limits.firstRetryPauseMs };
const times = (count) => Array(count).fill("overload");
const pauseFor = (failure, more = {}) =>
  decidePause(
    { failure: { detail: "", ...failure }, earlier: [], waitedMs: 0, hasOtherAccount: false, chance: 0, ...more },
    defaults,
  );

test("the pause doubles from half a second to 32, ten times in all", () => {
  const pauses = Array.from({ length: 11 }, (_, count) => pauseFor({ kind: "overload" }, { earlier: times(count) }));
  expect(pauses).toEqual([500, 1000, 2000, 4000, 8000, 16_000, 32_000, 32_000, 32_000, 32_000, null]);
});

test.each([
  ["jitter adds up to a quarter", { kind: "connection" }, { chance: 1 }, 625],
  ["a named wait is kept", { kind: "limit", retryAfterMs: 2000 }, {}, 2000],
  ["a named wait of nothing still backs off", { kind: "limit", retryAfterMs: 0 }, { earlier: times(2) }, 2000],
  ["a limit that names no wait backs off", { kind: "limit" }, {}, 500],
  [
    "a minute is better than another account",
    { kind: "limit", retryAfterMs: 60_000 },
    { hasOtherAccount: true },
    60_000,
  ],
  [
    "a second minute is not",
    { kind: "limit", retryAfterMs: 60_000 },
    { hasOtherAccount: true, waitedMs: 60_000 },
    null,
  ],
  ["with no other account it is waited out", { kind: "limit", retryAfterMs: 60_000 }, { waitedMs: 60_000 }, 60_000],
  ["another account mends no network", { kind: "connection" }, { hasOtherAccount: true, waitedMs: 99_000 }, 500],
  ["a long limit is no pause", { kind: "limit", retryAfterMs: 600_000 }, {}, null],
  ["nor is a plan's", { kind: "limit", detail: "You've hit your weekly limit" }, {}, null],
  ["unless it is about to end", { kind: "limit", detail: "usage limit", retryAfterMs: 3000 }, {}, 3000],
  ["a runtime's own pause stands", { kind: "overload" }, { scheduledMs: 777 }, 777],
  ["a stall is tried again at once", { kind: "timeout" }, { earlier: times(1) }, 0],
  ["but only once", { kind: "timeout" }, { earlier: ["timeout"] }, null],
  ["a certificate stays bad", { kind: "connection", detail: "self-signed certificate" }, {}, null],
  ...["authentication", "billing", "barred", "rejected", "too_long", "process", "loop", "other"].map((kind) => [
    `no wait cures ${kind}`,
    { kind, retryAfterMs: 1000 },
    {},
    null,
  ]),
])("%s", (_, failure, more, expected) => expect(pauseFor(failure, more)).toBe(expected));

test.each([
  ["overload", { pauseMs: 500, isCommitted: true }, "again"],
  ["overload", { pauseMs: 500, isHosted: true }, "again"],
  ["overload", { pauseMs: 500, isCommitted: true, isHosted: true }, "give_up"],
  ["overload", {}, "give_up"],
  ["overload", { usesAccounts: true }, "other_account"],
  ["limit", { usesAccounts: true, isCommitted: true }, "other_account"],
  ["limit", { waitsForLimits: true, isCommitted: true }, "wait_for_limit"],
  ["limit", {}, "give_up"],
  ["billing", { waitsForLimits: true }, "give_up"],
  ["connection", { usesAccounts: true }, "give_up"],
  ["rejected", {}, "rewrite"],
  ["rejected", { planned: "flatten" }, "give_up"],
  ["rejected", { isCommitted: true }, "give_up"],
  ["too_long", {}, "summarise"],
  ["too_long", { wasSummarised: true }, "give_up"],
  ["too_long", { planned: "bootstrap" }, "give_up"],
])("after an attempt fails with %s and %o comes %s", (kind, more, expected) => {
  expect(decideRetry({ failure: { kind, detail: "" }, pauseMs: null, planned: "delta", ...more }).kind).toBe(expected);
});

test.each([
  [{ "retry-after": "2" }, "", 2000],
  [{ "retry-after": "Thu, 01 Jan 1970 00:00:07 GMT" }, "", 7000],
  [{ "retry-after": "2", "retry-after-ms": "1500" }, "", 1500],
  [{ "retry-after": "-5" }, "", 0],
  [{ "retry-after": "soon" }, "", undefined],
  [{ "retry-after": "" }, "Please try again later.", undefined],
  [{ "retry-after": "1e15" }, "", limits.longestNamedWaitMs],
  [{}, '{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay": "37s"}', 37_000],
  [{}, '{"type":"usage_limit_reached","resets_at":3600}', 3_600_000],
  [{}, "Please try again in 1.2s. Visit the site.", 1200],
  [{}, "Please try again in 250ms.", 250],
  [{}, "Please try again in 6m30.5s.", 390_500],
  [{}, "Please retry after 20 seconds.", 20_000],
  [{}, "Try again in 2 days 3 hours 5 minutes.", 183_900_000],
])("the wait in %o and %j is %s ms", (headers, body, expected) =>
  expect(retryAfterOf(headers, body, 0)).toBe(expected),
);
