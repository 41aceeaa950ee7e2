import { expect, test } from "vitest";
import { describeLimit, warnOfLimits } from "./plan-limits.ts";

const resetsAt = "2027-01-01T05:00:00.000Z";
const limit = (more) => ({ id: "a", windowMinutes: 300, model: null, usedShare: 0.29, state: "ok", resetsAt, ...more });

test.each([
  [{}, `5-hour limit: 29% used, resets ${resetsAt}`],
  [{ windowMinutes: 10_080, model: "Opus", usedShare: 0.999, resetsAt: null }, "Weekly limit for Opus: 99% used"],
  [{ windowMinutes: 43_200, usedShare: 0.98, state: "reached", resetsAt: null }, "30-day limit: reached"],
  [
    { id: "new_kind", windowMinutes: null, usedShare: null, state: "near", resetsAt: null },
    "New kind limit: nearly used up",
  ],
])("a limit with %j reads as %s", (more, text) => {
  expect(describeLimit(limit(more))).toBe(text);
});

test("only a limit that is near and has not reset is warned of", () => {
  const before = Date.parse(resetsAt) - 1;
  const limits = [limit({ id: "b", windowMinutes: 10_080, usedShare: 0.79 }), limit({ usedShare: 0.8 })];
  expect(warnOfLimits(limits, before)).toBe(`Your plan is near a limit. 5-hour limit: 80% used, resets ${resetsAt}.`);
  expect(warnOfLimits(limits, before + 1)).toBeNull();
});
