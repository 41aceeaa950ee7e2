import { expect, test } from "vitest";
import { limits } from "../chat/limits.ts";
import { nameAmongFolders, nameAmongNamesakes, titleOfFork } from "./distinct-names.ts";

test("folders of one name get as much of their path as tells them apart", () => {
  const folders = ["/a/x/app", "/b/x/app", "/b/y/app", "C:\\work\\app", "/app", "/b/site"];
  const names = folders.map((path) => nameAmongFolders(path.split(/[\\/]/).at(-1), path, folders));
  expect(names).toEqual(["app (a/x)", "app (b/x)", "app (y)", "app (work)", "app", "site"]);
});

test("projects that were given one name are told apart by their own folders", () => {
  expect(nameAmongNamesakes("Shop", "/code/api", ["/code/api", "/code/web"])).toBe("Shop (api)");
});

test("each fork has a title of its own, which fits", () => {
  const taken = new Set(["Plan", "Plan (fork)", "Plan (fork 2)"]);
  expect(titleOfFork("Plan (fork 2)", taken)).toBe("Plan (fork 3)");
  expect(titleOfFork("Other", taken)).toBe("Other (fork)");
  expect(titleOfFork("x".repeat(limits.labelChars), taken).length).toBeLessThanOrEqual(limits.labelChars);
});
