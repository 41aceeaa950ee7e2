import pg from "pg";

// PostgreSQL's text takes no NUL, and UTF-8 has no half of a surrogate pair. Each is stored as U+FFFF, which is no
// character, and four hexadecimal digits. So is U+FFFF itself.
const unstorable = /[\0\uffff\p{Cs}]/gu;
const escaped = /\uffff([0-9a-f]{4})/g;

export function toStored(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toStored);
  if (typeof value !== "string") return value;
  return value.replace(unstorable, (char) => `\uffff${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function fromStored(text: string): string {
  if (!text.includes("\uffff")) return text;
  return text.replace(escaped, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)));
}

const { TEXT, INT8, NUMERIC } = pg.types.builtins;
const parsers: Record<number, (text: string) => unknown> = { [TEXT]: fromStored, [INT8]: Number, [NUMERIC]: Number };

/** For our connections alone: a program that uses us as a library keeps its own parsers. */
export const valueTypes: pg.CustomTypesConfig = {
  getTypeParser: (type: number, format?: "text" | "binary") => parsers[type] ?? pg.types.getTypeParser(type, format),
};
