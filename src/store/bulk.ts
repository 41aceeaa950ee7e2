import { CompiledQuery, type DialectAdapter, type InsertQueryBuilder } from "kysely";
import { limits } from "../chat/limits.ts";
import type { Database, Tables } from "./schema/tables.ts";

type Insert<Table extends keyof Tables> = InsertQueryBuilder<Tables, Table, unknown>;

interface Statement {
  columns: string[];
  sql: string;
}

/**
 * Makes a function that inserts many rows. Building a query costs several times what running it does, so each size of
 * batch is built once, and sizes are powers of two. Every row must have a value for the same columns.
 */
export function bulkInsert<Table extends keyof Tables>(
  table: Table,
  finish: (insert: Insert<Table>) => Insert<Table> = (insert) => insert,
): (db: Database, rows: readonly Partial<Tables[Table]>[]) => Promise<void> {
  const built = new WeakMap<DialectAdapter, Map<number, Statement>>();
  return async (db, rows) => {
    const { adapter } = db.getExecutor();
    const bySize = built.get(adapter) ?? new Map<number, Statement>();
    built.set(adapter, bySize);
    for (let at = 0, size = 0; at < rows.length; at += size) {
      size = 2 ** Math.floor(Math.log2(Math.min(rows.length - at, limits.sliceRows)));
      const batch: readonly Record<string, unknown>[] = rows.slice(at, at + size);
      const { columns, sql } = bySize.get(size) ?? {
        columns: Object.keys(batch[0] ?? {}),
        sql: finish(db.insertInto(table).values(batch as never)).compile().sql,
      };
      bySize.set(size, { columns, sql });
      const values: unknown[] = [];
      for (const row of batch) for (const column of columns) values.push(row[column]);
      await db.executeQuery(CompiledQuery.raw(sql, values));
    }
  };
}

/** Splits a list into pieces that each fit one statement. */
export function* slicesOf<Item>(items: readonly Item[]): Generator<Item[]> {
  for (let at = 0; at < items.length; at += limits.sliceRows) yield items.slice(at, at + limits.sliceRows);
}
