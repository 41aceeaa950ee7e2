import { basename } from "node:path";
import { parseDocument } from "yaml";
import { decodeWithNote } from "../../text/decoding.ts";
import { cachedReader, type Fields, fieldsOf } from "./files.ts";

export interface Markdown {
  /** Each value of the front matter is a text, or a list or map of texts. */
  fields: Fields;
  body: string;
}

export const readMarkdown = cachedReader((bytes, path): Markdown => {
  const text = decodeWithNote(bytes, basename(path)).replaceAll("\r", "\n");
  if (text.includes("\0")) throw new Error("it is not text");
  const [head = "", matter = ""] = /^\s*---[ \t]*\n((?:.*\n)*?)---[ \t]*(?:\n|$)/.exec(text) ?? [];
  const fields = Object.assign({}, ...matter.split(/\n(?=[\w-]+\s*:)/).map(parseField));
  // A document may also open with a horizontal rule.
  const hasMatter = Object.keys(fields).length > 0 || matter.trim() === "";
  return { fields, body: text.slice(hasMatter ? head.length : 0).trim() };
});

/** People write `description: Use when: …` and `argument-hint: [a] [b]`, which are not YAML but work in Claude Code. */
function parseField(text: string): Fields {
  const [, key, raw = ""] = /^([\w-]+)\s*:(.*)$/s.exec(text) ?? [];
  if (!key) return {};
  const document = parseDocument(`${key}: ${raw}`, { schema: "failsafe" });
  const isText = document.errors.length > 0 || /^\s*\*/.test(raw) || (key === "argument-hint" && /^\s*\[/.test(raw));
  return isText ? { [key]: raw.trim() } : fieldsOf(document.toJS());
}

export function textIn(value: unknown): string {
  return typeof value === "string" ? value.trim() : "";
}
