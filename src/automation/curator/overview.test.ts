import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeText } from "../../text/decoding.ts";
import { splice } from "../../text/splicing.ts";
import { withFencesClosed } from "./blocks.ts";
import { withChanges } from "./changelog.ts";
import { likelierLastText, withOverview } from "./overview.ts";

const opening = "<!-- The curator rewrites the part below. Write outside it. -->";
const closing = "<!-- End of the curator's part. -->";
const fence = "```";

/** In these texts `<` and `>` stand for the markers, `'` for a fence and `|` for a line end. */
const spelled = (text: string): string =>
  text.replace(/[<>'|]/g, (sign) => ({ "<": opening, ">": closing, "'": fence, "|": "\n" })[sign]);

function merge(file: string, before: string, overview: string): string {
  const bytes = Buffer.from(file);
  return splice(bytes, withOverview(decodeText(bytes), before, overview)).toString();
}

test.each([
  ["a new file", "", "", "N", "# Overview||<|N|>|"],
  ["code and paragraphs", "<|A||'js|a|||a|'||one||two|B|>|", "A||B", "N", "'js|a|||a|'||one||two||<|N|>|"],
  ["an equal line after", "<|A|B||## Mine|B|>|", "A|B", "A|B", "## Mine|B||<|A|B|>|"],
  ["an equal line before", "<|## Mine||A||A|>|", "A", "N", "## Mine||A||<|N|>|"],
  ["a line moved under a heading", "<|A||## Mine|B||C|>|", "A||B||C", "N", "## Mine|B||<|N|>|"],
  ["a changed line", "top|<|A|b!|C|>|end", "A|B|C", "A|B|D", "top||b!||<|A|D|>|end"],
  ["a changed code block", "<|A|'|x|mine|'|>|", "A|'|x|'", "A|'|x|'", "'|x|mine|'||<|A|>|"],
  ["a deleted section", "<|A||C|>|", "A||# H|B||C", "A||# H|B", "<|A|>|"],
  ["a deleted heading that is needed", "<|A|>|", "A||# H|B", "A||# H|B|N", "<|A||# H|N|>|"],
  ["an emptied part", "<|>|", "A", "A", "<|A|>|"],
  ["a part whose last text is unknown", "<|A||B|>|", "", "N", "A||B||<|N|>|"],
  ["no closing marker", "<|A|mine|B||footer|", "A|B", "N", "mine||<|N|>||footer|"],
  ["no opening marker", "top||A|B|>|end|", "A|B", "N", "top||<|N|>|end|"],
  ["doubled markers", "<|<|A|>|mine|>|", "A", "N", "mine||<|N|>|"],
  ["a second part", "<|A|>|mid|<|mine|>|", "A", "N", "<|N|>|mid|mine|"],
  ["a part quoted below", "<|A|>|'|<|A|>|'|", "A", "N", "<|N|>|'|<|A|>|'|"],
  ["a marker quoted inside", "<|A|'|>|'|>|", "A", "N", "'|>|'||<|N|>|"],
  ["markers that are only quoted", "'|<|A|>|'|", "A", "N", "'|<|A|>|'||<|N|>|"],
  ["a fence left open above", "'||<|A|'|x|'|>|", "A|'|x|'", "N", "'||<|N|>|"],
  ["a fence left open inside", "<|A|'|mine|>|'|x|'|", "A", "N", "'|mine||<|N|>|'|x|'|"],
])("the overview is merged into %s", (_, ...texts) => {
  const [file, before, overview, expected] = texts.map(spelled);
  expect(merge(file, before, overview)).toBe(expected);
  if (file) expect(merge(file.replaceAll("\n", "\r\n"), before, overview)).toBe(expected.replaceAll("\n", "\r\n"));
});

test("an answer that is applied again after a crash changes nothing", () => {
  const [before, overview] = [spelled("A|B|C"), spelled("A|B|N|M")];
  const once = merge(spelled("<|A|mine|C|>|"), before, overview);
  expect(merge(once, likelierLastText(once, before, overview), overview)).toBe(once);
});

test("whatever a person types between the markers outlasts every run, as written and in order", () => {
  const filling = fc.constantFrom(
    "",
    "  indented",
    "same",
    "## Own|- shared",
    "'|- shared|||>|'",
    "~~~|'|~~~",
    "end  ",
  );
  const passage = fc.record({ place: fc.nat(), lines: fc.array(filling, { maxLength: 5 }) });
  const runs = fc.array(fc.uniqueArray(passage, { maxLength: 3, selector: ({ place }) => place % 7 }), {
    maxLength: 4,
  });
  const blocksOfRun = (run: number): string[] =>
    [`# Run ${run}`, "", "- shared", `- run ${run}`, "", `'|run ${run}|'`].map(spelled);
  const property = fc.property(runs, (edits) => {
    let [file, typed] = [merge("", "", blocksOfRun(0).join("\n")), ""];
    for (const [run, passages] of edits.entries()) {
      const blocks = blocksOfRun(run);
      const sorted = passages.toSorted((a, b) => (a.place % 7) - (b.place % 7));
      const texts = sorted.map(({ lines }, index) => spelled([`From ${run}.${index}`, ...lines, "to here"].join("|")));
      for (const [index, { place }] of sorted.entries()) blocks.splice((place % 7) + index, 0, texts[index]);
      const [before, overview] = [blocksOfRun(run).join("\n"), blocksOfRun(run + 1).join("\n")];
      file = merge(file.replace(before, blocks.join("\n")), before, overview);
      typed += texts.map((text) => `${text}\n\n`).join("");
      expect(file).toBe(`# Overview\n\n${typed}${opening}\n${overview}\n${closing}\n`);
    }
  });
  fc.assert(property, { seed: 14, numRuns: 300 });
});

test.each([
  ["a code block", "# Log|'|## 1|'||## 2|", "# Log|'|## 1|'||## Day||- N||## 2|"],
  ["a paragraph under the day", "## Day||Mine.|", "## Day||- N||Mine.|"],
  ["a day below another heading", "## Next|x||## Day|- A|", "## Next|x||## Day||- N|- A|"],
  ["the same lines", "## Day||- N|- A|", "## Day||- N|- A|"],
  ["mixed line ends", "a\r|b|c", "a\r|b|c||## Day||- N|"],
  ["a template in a comment", "(|## x|)|## 1|", "(|## x|)|## Day||- N||## 1|"],
])("changes join a changelog with %s", (_, ...texts) => {
  const [file, expected] = texts.map((text) => Buffer.from(spelled(text).replace("(", "<!--").replace(")", "-->")));
  expect(splice(file, withChanges(decodeText(file), "Day", "- N")).toString()).toBe(expected.toString());
});

test("a code block that the model left open is closed", () => {
  expect(withFencesClosed(spelled("'|a|'|'sh|b"))).toBe(spelled("'|a|'|'sh|b|'"));
});
