// PostgreSQL's text takes no NUL, SQLite's driver cuts a text at one, and UTF-8 has no half of a surrogate pair. Each is
// stored as U+FFFF, which is no character, and four hexadecimal digits. So is U+FFFF itself.
const unstorable = /[\0\uffff\p{Cs}]/gu;
const escaped = /\uffff([0-9a-f]{4})/g;

export function toStoredText(text: string): string {
  // These checks are many times quicker than the pattern, and nearly every text passes them.
  if (!text.includes("\0") && !text.includes("\uffff") && text.isWellFormed()) return text;
  return text.replace(unstorable, (char) => `\uffff${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

export function fromStoredText(text: string): string {
  if (!text.includes("\uffff")) return text;
  return text.replace(escaped, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}
