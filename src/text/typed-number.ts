/** What a field or an option takes. A number that need not be whole must be above zero. */
export type NumberRule =
  { kind: "dollars" } | { kind: "positive"; most: number } | { kind: "whole"; least: number; most: number };

export type TypedNumber =
  | { kind: "number"; value: number }
  | { kind: "empty" }
  /** `choices` are the ways to write each meaning so that it is not asked about again. */
  | { kind: "ambiguous"; message: string; choices: string[] }
  | { kind: "invalid"; message: string };

/** Reads a number as a person types it, with a point or a comma before the fraction, whatever their locale. */
export function readTypedNumber(typed: string, rule: NumberRule): TypedNumber {
  const text = inAscii(typed).trim();
  if (text === "") return { kind: "empty" };
  const meanings = meaningsOf(rule.kind === "dollars" ? withoutDollarSign(text) : text);
  // Nobody writes a count with three decimals, so there the last meaning, the thousands, is the only one.
  const values = rule.kind === "whole" ? meanings.slice(-1) : meanings;
  const [value] = values;
  if (value === undefined || !values.some((each) => fits(each, rule)))
    return { kind: "invalid", message: describeRule(rule) };
  if (values.length === 1) return { kind: "number", value };
  const choices = values.map(formatTypedNumber);
  return { kind: "ambiguous", message: `Does ${text} mean ${choices.join(" or ")}?`, choices };
}

/** Writes a number so that `readTypedNumber` gives it back without a question. */
export function formatTypedNumber(value: number): string {
  const text = value.toLocaleString("en", { useGrouping: false, maximumSignificantDigits: 21 });
  return meaningsOf(text).length > 1 ? `${text}0` : text;
}

/** The zeros of the full-width, Arabic, Persian, Devanagari, Bengali and Thai digits. */
const zeros = [0xff10, 0x660, 0x6f0, 0x966, 0x9e6, 0xe50];

/** Unicode's own normalisation would not do, since it also turns 1² into 12. */
function inAscii(text: string): string {
  return text
    .replace(/\p{Nd}/gu, (digit) => {
      const code = digit.codePointAt(0) ?? 0;
      const zero = zeros.find((each) => code >= each && code <= each + 9);
      return zero === undefined ? digit : String(code - zero);
    })
    .replace(/[．。٫]/g, ".")
    .replace(/[，、]/g, ",")
    .replace(/[’٬]/g, "'")
    .replace(/＄/g, "$")
    .replace(/\s/g, " ");
}

function withoutDollarSign(text: string): string {
  const sign = /^(?:US ?\$|USD|\$)|(?:US ?\$|USD|\$)$/i;
  return text.replace(sign, "").trim();
}

const ungrouped = /^(?=.*\d)\d*(?:[.,]\d*)?$/;
const grouped = /^(?<whole>[1-9]\d{0,2}(?<mark>[., '])\d{3}(?:\k<mark>\d{3})*)(?:(?!\k<mark>)[.,](?<fraction>\d*))?$/;

/** Returns two meanings, the fraction first, where one point or comma stands before exactly three digits. */
function meaningsOf(text: string): number[] {
  const meanings = ungrouped.test(text) ? [Number(text.replace(",", "."))] : [];
  const { whole, fraction = "" } = grouped.exec(text)?.groups ?? {};
  if (whole) meanings.push(Number(`${whole.replace(/\D/g, "")}.${fraction}`));
  return meanings;
}

function fits(value: number, rule: NumberRule): boolean {
  if (rule.kind === "whole") return Number.isInteger(value) && value >= rule.least && value <= rule.most;
  return value > 0 && (rule.kind === "dollars" ? Number.isFinite(value) : value <= rule.most);
}

export function describeRule(rule: NumberRule): string {
  if (rule.kind === "dollars") return "Give a number above zero, in US dollars, such as 2.50.";
  if (rule.kind === "positive") return `Give a number above zero and at most ${rule.most}, such as 2.5.`;
  return `Give a whole number from ${rule.least} to ${rule.most}.`;
}
