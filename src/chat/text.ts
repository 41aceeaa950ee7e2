/** Cuts between code points, so that no half of an emoji is left. */
export function shorten(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, maxChars - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** Text that is safe on one line of a list, a terminal or a database column. */
export function oneLine(text: string): string {
  return text
    .toWellFormed()
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
}

/** A text file's content with plain line ends, whichever encoding an editor or a shell saved it in. */
export function decodeText(bytes: Uint8Array): string {
  const [first, second] = bytes;
  const utf16 = first === 0xff && second === 0xfe ? "utf-16le" : first === 0xfe && second === 0xff ? "utf-16be" : null;
  try {
    return new TextDecoder(utf16 ?? "utf-8", { fatal: !utf16 }).decode(bytes).replaceAll("\r\n", "\n");
  } catch {
    // UTF-8 with one torn character is still UTF-8. A Windows file has no whole sequence at all.
    const lenient = new TextDecoder().decode(bytes);
    const isUtf8 = /[^\p{ASCII}\ufffd]/u.test(lenient);
    return (isUtf8 ? lenient : new TextDecoder("windows-1252").decode(bytes)).replaceAll("\r\n", "\n");
  }
}

/** The first text among a tool's arguments. Codex gives a command as a list of words. */
export function firstTextOf(input: unknown): string {
  const isText = (value: unknown): boolean => typeof value === "string";
  const lists = Object.values(typeof input === "object" ? (input ?? {}) : { input }).map((value) => [value].flat());
  return lists.find((words) => words.length > 0 && words.every(isText))?.join(" ") ?? "";
}
