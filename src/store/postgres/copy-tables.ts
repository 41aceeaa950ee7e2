import { createHash } from "node:crypto";
import { sql } from "kysely";
import { limits } from "../../chat/limits.ts";
import { bulkInsert } from "../bulk.ts";
import { readTableNames } from "../migrate.ts";
import type { Database, Tables } from "../schema/tables.ts";

export type TableName = keyof Tables;
type Row = Record<string, unknown>;

/** Each database has a format and a search index of its own. What is copied queues itself for the index. */
const notCopied = /^(format$|search|sqlite_)/;

/** Returns the tables that hold an installation, each after those that it refers to. */
export async function tablesToCopy(sqlite: Database): Promise<TableName[]> {
  const ordered = new Set<string>();
  async function add(table: string): Promise<void> {
    const parents = sql<{
      table: string;
    }>`select "table" from pragma_foreign_key_list(${table}) where "table" <> ${table}`;
    for (const parent of (await parents.execute(sqlite)).rows) if (!ordered.has(parent.table)) await add(parent.table);
    ordered.add(table);
  }
  for (const table of await readTableNames(sqlite)) if (!notCopied.test(table)) await add(table);
  return [...ordered] as TableName[];
}

/** Holds only a few rows at a time. PostgreSQL, on either side, must be in a transaction. */
export async function copyTable(from: Database, to: Database, table: TableName): Promise<void> {
  const insert = bulkInsert(table);
  let [batch, size]: [Row[], number] = [[], 0];
  for await (const row of rowsOf(from, table)) {
    batch.push(row);
    for (const value of Object.values(row)) size += (value as { length?: number } | null)?.length ?? 0;
    if (batch.length < limits.sliceRows && size < limits.sliceChars) continue;
    await insert(to, batch);
    [batch, size] = [[], 0];
  }
  await insert(to, batch);
}

/** The fingerprint is the same for two tables with the same rows, in whatever order. */
export async function fingerprintOf(db: Database, table: TableName): Promise<{ rows: number; sum: bigint }> {
  const fingerprint = { rows: 0, sum: 0n };
  for await (const row of rowsOf(db, table)) {
    const hash = createHash("sha256");
    for (const value of Object.values(row))
      hash.update(value instanceof Uint8Array ? value : `${JSON.stringify(value)},`);
    fingerprint.rows += 1;
    fingerprint.sum += hash.digest().readBigUInt64BE();
  }
  return fingerprint;
}

function rowsOf(db: Database, table: TableName): AsyncIterable<Row> {
  return db
    .selectFrom(table)
    .selectAll()
    .stream(table === "files" ? 1 : limits.sliceRows);
}
