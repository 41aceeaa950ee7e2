import type { z } from "zod";

/** Puts what a schema refused into plain words. It imports only zod's types, so the web app can load it. */

type Issue = z.core.$ZodIssue;

export interface FieldError {
  /** The path of the value, as in `accounts[0].name`. It is empty for the input as a whole. */
  path: string;
  message: string;
}

export function fieldErrorsOf(issues: readonly Issue[], parent: PropertyKey[] = []): FieldError[] {
  return issues.flatMap((issue) => {
    const path = [...parent, ...issue.path];
    const closest = issue.code === "invalid_union" && closestOption(issue.errors);
    if (closest) return fieldErrorsOf(closest, path);
    // A schema's own message is kept, since it knows more than these general ones.
    const isStock = /^(Too (small|big)|Invalid|Unrecognized)\b/.test(issue.message);
    return { path: formatPath(path), message: isStock ? plainMessage(issue) : issue.message };
  });
}

/** Returns the issues of the one shape that the value nearly has, which name the wrong part of it. */
function closestOption(options: Issue[][]): Issue[] | undefined {
  const isOtherKind = ({ code, path }: Issue): boolean =>
    path.length === 0 && (code === "invalid_type" || code === "invalid_value");
  const distance = (issues: Issue[]): number =>
    issues.reduce((sum, issue) => sum + (issue.code === "unrecognized_keys" ? 2 * issue.keys.length : 1), 0);
  const [best, next] = options.filter((issues) => !issues.some(isOtherKind)).sort((a, b) => distance(a) - distance(b));
  return best && (!next || distance(best) < distance(next)) ? best : undefined;
}

function formatPath(path: PropertyKey[]): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`));
  return steps.join("").replace(/^\./, "");
}

const kinds: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
  record: "an object",
};

const formats: Record<string, string> = {
  url: "a full URL, such as https://example.com/path",
  email: "an email address",
  date: "a date, such as 2030-01-31",
  datetime: "a date and time, such as 2030-01-31T09:00:00Z",
};

function plainMessage(issue: Issue): string {
  switch (issue.code) {
    case "invalid_type":
      if (issue.message.endsWith("received undefined")) return "Is required";
      return `Must be ${kinds[issue.expected] ?? `of the type ${issue.expected}`}`;
    case "too_small":
      if (issue.origin in units && Number(issue.minimum) === 1 && !issue.exact) return "Must not be empty";
      return describeBound(issue, issue.inclusive === false ? "more than" : "at least", issue.minimum);
    case "too_big":
      return describeBound(issue, issue.inclusive === false ? "less than" : "at most", issue.maximum);
    case "invalid_value":
      return `Must be ${quoted(issue.values, "or")}`;
    case "invalid_format":
      if (issue.format in formats) return `Must be ${formats[issue.format]}`;
      return issue.pattern ? `Must match the pattern ${issue.pattern}` : `Must be in the format ${issue.format}`;
    case "not_multiple_of":
      return `Must be a multiple of ${issue.divisor}`;
    case "unrecognized_keys":
      return `${quoted(issue.keys, "and")} ${issue.keys.length === 1 ? "is not a known key" : "are not known keys"}`;
    case "invalid_key":
      return fieldErrorsOf(issue.issues)[0]?.message ?? "Is not an allowed name";
    case "invalid_union":
      if ("options" in issue && issue.options?.length) return `Must be ${quoted(issue.options, "or")}`;
      return "Has none of the allowed forms";
    default:
      return "Is not an allowed value";
  }
}

const units: Record<string, string> = { string: "character", array: "item", set: "item" };

function describeBound(
  { origin, exact }: { origin: string; exact?: boolean },
  relation: string,
  bound: number | bigint,
): string {
  const amount = `${exact ? "exactly" : relation} ${bound}`;
  const unit = units[origin];
  return unit ? `Must have ${amount} ${unit}${Number(bound) === 1 ? "" : "s"}` : `Must be ${amount}`;
}

function quoted(values: readonly unknown[], conjunction: "and" | "or"): string {
  const all = values.map((value) => (typeof value === "string" ? JSON.stringify(value) : String(value)));
  return all.length > 1 ? `${all.slice(0, -1).join(", ")} ${conjunction} ${all.at(-1)}` : all.join("");
}
