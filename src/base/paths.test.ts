import { posix } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { isInside, pathInside } from "./paths.ts";

test.each([
  ["/work/app", "/work/app", ""],
  ["/work/app/", "/work//app/.", ""],
  ["/work/app/src/a.ts", "/work/app/", "src/a.ts"],
  ["/work/app", "/", "work/app"],
  ["/work/app/..notes", "/work/app", "..notes"],
  ["/work/app/a\\..\\..\\b", "/work/app", "a\\..\\..\\b"],
  ["/work/app/../app/a", "/work/app", "a"],
  ["/work/app-2/a", "/work/app", null],
  ["/work/app/../secret", "/work/app", null],
  ["/work", "/work/app", null],
  ["/Work/app", "/work", null],
  ["work/app", "/work", null],
  ["/work", "", null],
])("%s in %s is %j", (path, folder, expected) => {
  expect([pathInside(path, folder), isInside(path, folder)]).toEqual([expected, expected !== null]);
});

test("it agrees with Node on every absolute path", () => {
  const path = fc.array(fc.constantFrom("a", "ab", "..", ".", "", "..a", "é ")).map((steps) => `/${steps.join("/")}`);
  const agrees = fc.property(path, path, (inner, outer) => {
    const way = posix.relative(outer, inner);
    expect(pathInside(inner, outer)).toBe(way.split("/")[0] === ".." ? null : way);
  });
  fc.assert(agrees, { seed: 1, numRuns: 1000 });
});
