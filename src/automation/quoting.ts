/**
 * Escapes JSON text so that it can neither close the tags around it nor name a file, which Claude Code would attach
 * for an `@path`.
 * A parser still gives the same value.
 */
export function quoteAsData(json: string): string {
  const escaped = (char: string): string => `\\u00${char.charCodeAt(0).toString(16)}`;
  return json.replace(/<|(?<![A-Za-z0-9])@/g, escaped);
}
