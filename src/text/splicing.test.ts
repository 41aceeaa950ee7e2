import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeText } from "./decoding.ts";
import { splice } from "./splicing.ts";

test("a splice keeps every byte around it, whatever the file holds", () => {
  const scraps = [
    "61",
    "0a",
    "0d0a",
    "0d",
    "c3a9",
    "e9",
    "e282",
    "e282ac",
    "f09f98",
    "f09f9880",
    "efbfbd",
    "eda080",
    "ff",
  ];
  const bytes = fc.array(fc.constantFrom(...scraps)).map((all) => Buffer.from(all.join(""), "hex"));
  const property = fc.property(bytes, bytes, fc.constantFrom("", "\ufeff"), (before, after, bom) => {
    const around = (word: string): Buffer => Buffer.concat([Buffer.from(bom), before, Buffer.from(word), after]);
    const text = decodeText(around("OLD"));
    const at = text.indexOf("OLD");
    const pieces = [{ from: 0, to: at }, "newer", { from: at + 3, to: text.length }];
    expect(splice(around("OLD"), pieces)).toEqual(around("newer"));
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
});

test("a splice keeps a lone surrogate and a last half of a unit in UTF-16", () => {
  const saved = (text: string): Buffer => Buffer.concat([Buffer.from(`\ufeff${text}`, "utf16le"), Buffer.of(0x41)]);
  const pieces = [{ from: 0, to: 2 }, "é\n", { from: 3, to: 5 }];
  expect(splice(saved("\ud800\r\nxy"), pieces)).toEqual(saved("\ud800\r\né\r\ny"));
});
