import { expect, test } from "vitest";
import { formatCost, formatExactCost } from "./amounts.ts";

test.each([
  [0, "$0.00"],
  [0.00002, "<$0.0001"],
  [0.00421, "$0.0042"],
  [0.00999, "$0.01"],
  [0.0123, "$0.01"],
  [0.5, "$0.50"],
  [1234.567, "$1,234.57"],
])("a cost of %d is shown as %s", (usd, shown) => {
  expect(formatCost(usd)).toBe(shown);
});

test("a limit looks like a cost, but keeps every digit that was set", () => {
  expect([5, 0.5, 2500, 0.015].map(formatExactCost)).toEqual(["$5.00", "$0.50", "$2,500.00", "$0.015"]);
});
