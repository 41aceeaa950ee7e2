import type { z } from "zod";
import { Problem } from "../chat/problem.ts";

export interface PageRequest {
  limit: number;
  cursor?: string;
}

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

/** Makes a page from `limit + 1` rows: the extra one tells that there is more. */
export function pageOf<Row>(rows: Row[], limit: number, positionOf: (row: Row) => unknown): Page<Row> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  const next = last === undefined ? null : cursorAt(positionOf(last));
  return { items: rows.slice(0, limit), next };
}

export function cursorAt(position: unknown): string {
  return Buffer.from(JSON.stringify(position)).toString("base64url");
}

export function readCursor<Position>({ cursor }: PageRequest, shape: z.ZodType<Position>): Position | undefined {
  try {
    return cursor ? shape.parse(JSON.parse(Buffer.from(cursor, "base64url").toString())) : undefined;
  } catch {
    throw new Problem("invalid", "The cursor is not one of this list's.", "Pass the `next` of the page before.");
  }
}
