/** Cuts between code points, so that no half of an emoji is left. */
export function shorten(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** Returns text that is safe on one line of a list, a terminal or a database column. */
export function oneLine(text: string): string {
  return text
    .toWellFormed()
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
}

/** Returns the first text among a tool's arguments. Codex gives a command as a list of words. */
export function firstTextOf(input: unknown): string {
  const isText = (value: unknown): boolean => typeof value === "string";
  const lists = Object.values(typeof input === "object" ? (input ?? {}) : { input }).map((value) => [value].flat());
  return lists.find((words) => words.length > 0 && words.every(isText))?.join(" ") ?? "";
}
