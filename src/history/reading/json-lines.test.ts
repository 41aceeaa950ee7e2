import fc from "fast-check";
import { expect, test } from "vitest";
import { Lines } from "./json-lines.ts";

async function read(...pieces) {
  const damage = [];
  const lines = new Lines(damage);
  const records = [...pieces.flatMap((piece) => lines.add(piece)), ...lines.end()].map(({ fields }) => fields);
  return { records, damaged: damage.map(({ line }) => line) };
}

const record = (text, uuid = "a") => ({
  parentUuid: null,
  type: "user",
  message: { role: "user", content: [{ type: "text", text }] },
  uuid,
});
const [one, two] = [record("one"), record("two\u2028lines")];
const json = JSON.stringify;

test.each([
  ["a BOM and CRLF", `\ufeff${json(one)}\r\n${json(two)}\r\n`],
  ["blank lines and no last newline", `\n\n${json(one)}\n  \n${json(two)}`],
  ["two records on a line", `${json(one)}${json(two)}\n`],
  ["bare carriage returns", `${json(one)}\r${json(two)}\r`],
  ["the NULs of a power cut", `${json(one)}\n\0\0\0\0${json(two)}\n`],
])("%s read as a clean file does", async (_, text) => {
  expect(await read(text)).toEqual({ records: [one, two], damaged: [] });
});

test("a broken line is reported with its number, blank lines counted", async () => {
  const found = await read(`${json(one)}\n\nnot json\n[1]\n${json(two)}\n{"type":"us`);
  expect(found).toEqual({ records: [one, two], damaged: [3, 4, 6] });
});

test("a raw control character inside a string costs nothing", async () => {
  const { records } = await read(json(record("a_b")).replace("_", "\0"));
  expect(records).toEqual([record("a\0b")]);
});

test("a record torn at any place costs only itself, whatever shares its line", async () => {
  const text = fc
    .array(fc.constantFrom("{", "}", '"', "\\", ":", ",", " ", "x", '{"type":"user"}'))
    .map((all) => all.join(""));
  const property = fc.asyncProperty(text, text, fc.nat(), fc.nat(), fc.nat(), async (a, b, cut, cutAgain, split) => {
    const whole = json(record(a, "torn"));
    const torn = (at) => whole.slice(0, 1 + (at % (whole.length - 1)));
    const line = json(one) + torn(cut) + json(record(b)) + torn(cutAgain);
    const at = split % line.length;
    expect(await read(line.slice(0, at), line.slice(at))).toEqual({ records: [one, record(b)], damaged: [1] });
  });
  await fc.assert(property, { seed: 5, numRuns: 1000 });
});

test("a line of nothing but openings is given up on", async () => {
  expect(await read(`${'{"a":'.repeat(100_000)}\n${json(one)}`)).toEqual({ records: [one], damaged: [1] });
});
