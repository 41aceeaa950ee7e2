import fc from "fast-check";
import { expect, test } from "vitest";
import { formatTypedNumber, readTypedNumber } from "./typed-number.ts";

const dollars = { kind: "dollars" };

test.each([
  [
    1.5,
    ["1,50", "1.50", "1,5", "$1.50", "$ 1,50", "1,50 $", "US$1.5", "1.50 usd", "１，５０", "＄１．５", "١٫٥", "1.5000"],
  ],
  [2, [" 2 ", "2.", "02", "2,00", "\u00a02\t"]],
  [1500.5, ["1 500,50", "1,500.50", "1.500,50", "1\u202f500,5", "1'500.50", "1’500.50", "1500,500"]],
  [1500, ["1500", "1 500", "1,500.00", "1.500,"]],
  [1_500_000, ["1,500,000", "1.500.000", "1 500 000"]],
  [0.125, ["0,125", "0.125", ".125", ",125"]],
])("%d is read from each way to write it", (value, texts) => {
  for (const text of texts) expect(readTypedNumber(text, dollars), text).toEqual({ kind: "number", value });
});

test("what is no amount in dollars is refused, and is not taken for an empty field", () => {
  const words = [
    "abc",
    "1e3",
    "0x10",
    "Infinity",
    "NaN",
    "5k",
    "1_000",
    "1²",
    "½",
    "$",
    ".",
    ",",
    "$1$",
    "9".repeat(400),
  ];
  const others = ["-1", "−1", "+1", "0", "0,000", "€5", "5 €", "£5", "¥5", "R$5", "5 EUR", "5¢", "5%"];
  const misgrouped = ["1,2,3", "1.5.0", "1 50", "1,50,0", "1,500,50", "12,34.5", "1.500 000", "0,125.5", "1..5"];
  for (const text of [...words, ...others, ...misgrouped])
    expect(readTypedNumber(text, dollars), text).toEqual({
      kind: "invalid",
      message: expect.stringMatching(/dollars/),
    });
  for (const text of ["", "  "]) expect(readTypedNumber(text, dollars)).toEqual({ kind: "empty" });
});

test("one mark before three digits is asked about", () => {
  expect(readTypedNumber("1,500", dollars)).toEqual({
    kind: "ambiguous",
    message: "Does 1,500 mean 1.5 or 1500?",
    choices: ["1.5", "1500"],
  });
  expect(readTypedNumber("$1.500", dollars).choices).toEqual(["1.5", "1500"]);
  expect(readTypedNumber("12.125", { kind: "positive", most: 60 }).choices).toEqual(["12.1250", "12125"]);
});

test("a count is whole and in its range, and only dollars take a dollar sign", () => {
  const read = (text) => readTypedNumber(text, { kind: "whole", least: 0, most: 2000 }).value;
  expect(["0", " ３ ", "1,000", "1.500", "2.0"].map(read)).toEqual([0, 3, 1000, 1500, 2]);
  for (const text of ["1,5", "2001", "$3", "-0", "1e3"]) expect(read(text), text).toBeUndefined();
  for (const text of ["61", "$3"]) expect(readTypedNumber(text, { kind: "positive", most: 60 }).kind).toBe("invalid");
});

test("a stored amount is shown in a form that reads back as itself", () => {
  const thousandths = fc.integer({ min: 1, max: 2_000_000 }).map((count) => count / 1000);
  const any = fc.double({ min: Number.MIN_VALUE, noNaN: true, noDefaultInfinity: true });
  fc.assert(
    fc.property(fc.oneof(thousandths, any), (value) => {
      expect(readTypedNumber(formatTypedNumber(value), dollars)).toEqual({ kind: "number", value });
    }),
  );
});
