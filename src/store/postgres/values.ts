import pg from "pg";
import { fromStoredText, toStoredText } from "../stored-text.ts";

export function toStored(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toStored);
  return typeof value === "string" ? toStoredText(value) : value;
}

const { TEXT, INT8, NUMERIC } = pg.types.builtins;
const parsers: Record<number, (text: string) => unknown> = {
  [TEXT]: fromStoredText,
  [INT8]: Number,
  [NUMERIC]: Number,
};

/** These parsers are for our connections alone: a program that uses us as a library keeps its own parsers. */
export const valueTypes: pg.CustomTypesConfig = {
  getTypeParser: (type: number, format?: "text" | "binary") => parsers[type] ?? pg.types.getTypeParser(type, format),
};
