import { expect, test } from "vitest";
import { anchorAt, place, promptOf } from "./comments.ts";
import { pairRows, parsePatch } from "./rows.ts";

const file = (...rows) => ({
  path: "a.ts",
  version: rows.join(),
  rows: parsePatch(`@@ -1 +1 @@\n${rows.join("\n")}\n`),
});
const comment = (on, from, to = from) => ({ ...anchorAt(on, [from, to]), id: "1", text: "Why?" });
const twins = ["+first() {", "+  return;", "+}", "+second() {", "+  return;", "+}"];

test("a comment follows its line, and never moves to another that reads the same", () => {
  const onSecond = comment(file(...twins), 5);
  expect(place(onSecond, file("+// new", "+", ...twins)).place).toBe("line 7");
  expect(place(onSecond, file(...twins.slice(0, 3))).range).toBe(null);
  expect(place(onSecond, file(...twins.with(4, "+  return 2;"))).range).toBe(null);
  expect(place(comment(file("+one {", "+}"), 2), file("+other {", "+}")).range).toBe(null);
  const same = file(...Array(12).fill("+again"));
  expect(place(comment(same, 6), same).place).toBe("line 6");
});

test("the prompt quotes each place, and says which may be out of date", () => {
  const shown = file(" kept", "-old", "+```", "+new");
  expect(promptOf([place(comment(shown, 2, 4), shown), place(comment(shown, 2), file(" kept", " old"))])).toBe(
    'Please address these review comments.\n\n"a.ts", lines 2-3:\n````diff\n-old\n+```\n+new\n````\nWhy?\n\n' +
      '"a.ts", removed line 2 (when I wrote this; it may have changed since):\n```diff\n-old\n```\nWhy?',
  );
});

test("a split diff sets each removed line beside what replaced it", () => {
  const { rows } = file("-a", "-b", "+c", " d", "-e", "\\ No newline at end of file", "+e");
  expect(pairRows(rows)).toEqual([
    [0, 0],
    [1, 3],
    [2, undefined],
    [4, 4],
    [5, 7],
    [6, undefined],
  ]);
});
