import { limits } from "../chat/limits.ts";
import { type Keys, placeholder } from "./keys.ts";

// The placeholder is also ordinary code, as in `obj[key]`. What tells the two apart is the word before it, its label:
// a model that was shown `OPENAI_API_KEY=[key]` for a real key means that key when it writes the same.

/** What stands before a value in a settings file: a quoted one, a shell's, or that of a name for a secret. */
const assignsText = /([=:]\s*|^[\s+]*)\\?["'`]$|^(\+|export )?\w+=$|(api.?key|token|secret|password)\s*[=:]\s*$/i;

/** Returns the labels of the keys in any plain data. A key with no word before it on its line has the empty label. */
export function labelsOfKeys(keys: Keys, data: unknown): string[] {
  const labels = textsOf(data).flatMap((text) => keys.find(text).map(({ start }) => labelOf(leadOf(text, start))));
  return [...new Set(labels)];
}

/** Returns the labels of the placeholder's own text, as it stands in a file. */
export function labelsOfPlaceholders(text: string): string[] {
  return usesIn(text).map(({ lead }) => labelOf(lead));
}

export function mentionsPlaceholder(input: unknown): boolean {
  return textsOf(input).some((text) => text.includes(placeholder));
}

/**
 * Returns the first piece of a call's input in which the placeholder stands for a key, or null. `redacted` are the
 * labels of real keys, and `literal` those with which the call's files already hold the placeholder as their own text.
 */
export function findPlaceholder(
  input: unknown,
  redacted: ReadonlySet<string>,
  literal: ReadonlySet<string>,
): string | null {
  if (redacted.size === 0) return null;
  const standsForKey = ({ lead, rest }: Use): boolean => {
    const label = labelOf(lead);
    if (literal.has(label)) return false;
    if (label !== "" && redacted.has(label)) return true;
    // A key may be given another name, and one that stood alone may be put anywhere.
    const isWholeValue = /^\\?["'`]?(\s*$|\s+[>|&;#])|^\\?["'`]|^\\n/.test(rest);
    if (/(KEY|TOKEN|SECRET|PASSWORD)[A-Z\d_]*=\\?["']?$/.test(lead)) return isWholeValue;
    if (isWholeValue && assignsText.test(lead)) return true;
    return redacted.has("") && isWholeValue && /^[\s+]*$|["'`]$|\S=$|: $|\b(echo|printf)( -\w)? $/.test(lead);
  };
  const use = textsOf(input).flatMap(usesIn).find(standsForKey);
  return use ? `${use.lead}${placeholder}`.trim() : null;
}

/**
 * Puts the keys of a stored text back into an edit of its redacted form, each after the label that it had. Returns null
 * if a placeholder may stand for a key and it cannot be told for which.
 */
export function restoreKeys(keys: Keys, stored: string, edited: string): string | null {
  const redacted = keys.redact(stored);
  const values = [
    ...keys.find(stored).map(({ start, end }) => ({ at: start, value: stored.slice(start, end) })),
    ...usesIn(stored).map(({ at }) => ({ at, value: placeholder })),
  ].sort((one, other) => one.at - other.at);
  const before = labelsOfPlaceholders(redacted).map((label, index) => ({ label, value: values[index]?.value }));
  const after = labelsOfPlaceholders(edited);
  const losesKey = before.some(({ label, value }) => value !== placeholder && !after.includes(label));
  const fills = after.map((label, index) => {
    const known = before.filter((each) => each.label === label).map(({ value }) => value);
    if (known.length === 0) return losesKey && !label.endsWith("[") ? undefined : placeholder;
    const countUpTo = (end: number): number => after.slice(0, end).filter((each) => each === label).length;
    if (countUpTo(after.length) === known.length) return known[countUpTo(index)];
    return new Set(known).size === 1 ? known[0] : undefined;
  });
  if (fills.includes(undefined)) return null;
  return edited.replaceAll(placeholder, () => fills.shift() ?? placeholder);
}

/** What stands before a placeholder on its line, and after it. */
interface Use {
  at: number;
  lead: string;
  rest: string;
}

function usesIn(text: string): Use[] {
  const uses: Use[] = [];
  for (let at = text.indexOf(placeholder); at !== -1; at = text.indexOf(placeholder, at + 1)) {
    const [rest = ""] = text.slice(at + placeholder.length, at + limits.keyLabelChars).split("\n");
    uses.push({ at, lead: leadOf(text, at), rest });
  }
  return uses;
}

/** A command may spell a line break as `\n`. */
function leadOf(text: string, at: number): string {
  const before = text.slice(Math.max(0, at - limits.keyLabelChars), at);
  return before.split(/\n|\\n/).at(-1) ?? "";
}

/** What follows a word with no sign between, as an index does, is a different position from the word's value. */
function labelOf(lead: string): string {
  const word = lead.match(/\p{L}[\p{L}\d_]*/gu)?.at(-1) ?? "";
  return word + (/[\p{L}\d_\])]$|\?\.$/u.test(lead) ? "[" : "");
}

function textsOf(data: unknown): string[] {
  if (typeof data === "string") return [data];
  return typeof data === "object" && data !== null ? Object.values(data).flatMap(textsOf) : [];
}
