import { Problem } from "../chat/problem.ts";

// Claude Code attaches the file that an `@path` in a prompt names, from any folder and without asking.

/** Disarms the mentions in words that are not the owner's. A second pass changes nothing. */
export function withoutMentions(text: string): string {
  // It strips the backslashes from a command's arguments, so there a full-width sign stands in.
  if (/^\s*\//.test(text)) return text.replace(/(?<![A-Za-z0-9])@/g, "\uFF20");
  return text.replace(/(?<![A-Za-z0-9\\])@/g, "\\@");
}

/** A command may put an @ before its argument, so words that are not the owner's must stay inside the folder. */
export function requireArgumentsInside(text: string): void {
  if (!/(^|\s)[/~]|(^|[\s/])\.\.([\s/]|$)/.test(text.replace(/["'\\]/g, ""))) return;
  const detail = "A limited token cannot give a command a path outside the project.";
  throw new Problem("forbidden", detail, "Give a path that starts in the project's folder.");
}

/** Escapes JSON text so that it can neither close the tags around it nor name a file. A parser gives the same value. */
export function quoteAsData(json: string): string {
  const escaped = (char: string): string => `\\u00${char.charCodeAt(0).toString(16)}`;
  return json.replace(/<|(?<![A-Za-z0-9])@/g, escaped);
}
