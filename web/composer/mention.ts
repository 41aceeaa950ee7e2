export interface Mention {
  sign: "/" | "@";
  query: string;
  start: number;
  end: number;
}

/** A slash counts only at the very start, as it does for the agent. An @ counts at the start of any word. */
export function mentionAt(text: string, caret: number): Mention | null {
  let start = caret;
  while (/\S/.test(text[start - 1] ?? "")) start--;
  const sign = start < caret && text[start];
  if (sign !== "@" && (sign !== "/" || start > 0)) return null;
  const restOfWord = /^\S*/.exec(text.slice(caret))?.[0] ?? "";
  return { sign, query: text.slice(start + 1, caret), start, end: caret + restOfWord.length };
}

export function complete(text: string, { sign, start, end }: Mention, name: string): { text: string; caret: number } {
  const word = /\s/.test(name) ? `${sign}"${name}"` : sign + name;
  const upToCaret = `${text.slice(0, start)}${word} `;
  return { text: upToCaret + text.slice(end).replace(/^ /, ""), caret: upToCaret.length };
}
