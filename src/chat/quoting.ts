// Claude Code attaches the file that an `@path` in a prompt names, from any folder and without asking.

/** For words that are not the owner's. A second pass changes nothing. */
export function withoutMentions(text: string): string {
  return text.replace(/(?<![A-Za-z0-9\\])@/g, "\\@");
}

/** Escapes JSON text so that it can neither close the tags around it nor name a file. A parser gives the same value. */
export function quoteAsData(json: string): string {
  const escaped = (char: string): string => `\\u00${char.charCodeAt(0).toString(16)}`;
  return json.replace(/<|(?<![A-Za-z0-9])@/g, escaped);
}
