import { expect, test } from "vitest";
import { complete, mentionAt } from "./mention.ts";

test.each([
  ["/com", { sign: "/", query: "com" }],
  ["see @src/a", { sign: "@", query: "src/a" }],
  ["see /etc", null],
  ["me@example.org", null],
  ["@a ", null],
  ["", null],
])("what %j asks to complete", (text, wanted) => {
  expect(mentionAt(text, text.length)).toEqual(wanted && expect.objectContaining(wanted));
});

test("completing replaces the whole word under the caret, and quotes a name with a space", () => {
  const text = "see @notes now";
  expect(complete(text, mentionAt(text, 7), "my notes.md")).toEqual({ text: 'see @"my notes.md" now', caret: 19 });
});
