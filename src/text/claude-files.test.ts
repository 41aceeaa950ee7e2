import { expect, test } from "vitest";
import { parseSettings, permissionsIn, shellLinesIn } from "./claude-files.ts";

test.each([
  ["Explain !`git log` and\n!`git diff`", ["git log", "git diff"]],
  ["```!\nmake\n```\nthen !`ls`", ["\nmake\n", "ls"]],
  ["```!\nmake", ["\nmake"]],
  ["Branch: (!`git branch`)", ["git branch"]],
  ["Fix `#REF!` and `!` in `a.ts`", []],
])("the shell lines of %j are %j", (markdown, lines) => {
  expect(shellLinesIn(markdown)).toEqual(lines);
});

test("a stray mark hides no shell line after it", () => {
  expect(shellLinesIn('Type "!` and then !`rm a`')).toContain("rm a");
});

test.each([
  ['{\r\n// Mine\r\n"permissions": {"deny": ["Bash",],},}', ["Bash"]],
  ['{"permissions": {"deny": "Bash"}}', ["Bash"]],
  ['{"permissions": {"deny": [1, null, "Edit"]}}', ["Edit"]],
  ["null", []],
  ["", []],
])("the deny rules of %j are %j", (text, deny) => {
  const { content, error } = parseSettings(text);
  expect(error).toBeUndefined();
  expect(permissionsIn(content).deny).toEqual(deny);
});

test("a broken settings file names the line, and keeps the rules before it", () => {
  const { content, error } = parseSettings('{"permissions": {"deny": ["Bash"]},\n"hooks": ');
  expect(error).toBe("ValueExpected in line 2");
  expect(permissionsIn(content).deny).toEqual(["Bash"]);
});
