import { expect, test } from "vitest";
import { mentionsIn } from "./mentions.ts";
import { quoteAsData, withoutMentions } from "./quoting.ts";

const pathsIn = (text) => mentionsIn(text).map(({ path }) => path);

test("a mention starts a word, ends before punctuation, and counts once", () => {
  expect(pathsIn('@a.txt, (see @src/).\n@"b c.txt"? @données @a.txt me@d.com @ @!')).toEqual([
    "a.txt",
    "src",
    "b c.txt",
    "données",
  ]);
  expect(mentionsIn("@a#L3 @b#L3-9.").map(({ lines }) => lines)).toEqual([
    { first: 3, last: 3 },
    { first: 3, last: 9 },
  ]);
});

test("words that are not the owner's mention nothing", () => {
  const text = '@a \t@"b c"\n@/etc/d \u00a0@e \\ @f';
  expect(pathsIn(text)).toHaveLength(5);
  expect(
    [withoutMentions(text), withoutMentions(`/run ${text}`), quoteAsData(JSON.stringify(text))].flatMap(pathsIn),
  ).toEqual([]);
});
