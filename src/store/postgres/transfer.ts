import { sql } from "kysely";
import { Problem } from "../../chat/problem.ts";
import type { Database } from "../schema/tables.ts";
import { createDatabase } from "../sqlite/database.ts";
import { firstFault } from "../verify.ts";
import { copyTable, fingerprintOf, type TableName, tablesToCopy } from "./copy-tables.ts";
import { bringUpToDate, inSnapshot, withPostgres } from "./database.ts";
import { nameOfDatabase } from "./url.ts";
import { checkPostgres } from "./verify.ts";
import { underLocks } from "./writes.ts";

/** Receives the name of each step of long work as it begins. */
export type OnStep = (step: string) => void;
export type RowCounts = Partial<Record<TableName, number>>;

/** Fills an empty PostgreSQL database from SQLite, and checks it. It is one transaction, so a failure leaves nothing. */
export function loadIntoPostgres(
  sqlite: Database,
  url: string,
  { index, onStep }: { index(db: Database): Promise<void>; onStep: OnStep },
): Promise<RowCounts> {
  async function load(db: Database): Promise<RowCounts> {
    await sql`set local idle_in_transaction_session_timeout = 0`.execute(db);
    await bringUpToDate(db);
    const tables = await tablesToCopy(sqlite);
    for (const table of tables) await requireEmpty(db, table, url);
    onStep("Copying the tables, and comparing them.");
    const counts: RowCounts = {};
    for (const table of tables) {
      await copyTable(sqlite, db, table);
      const [original, copy] = [await fingerprintOf(sqlite, table), await fingerprintOf(db, table)];
      if (original.rows !== copy.rows || original.sum !== copy.sum) throw faultyCopy(`The table ${table} differs`);
      await sql`analyze ${sql.table(table)}`.execute(db);
      counts[table] = copy.rows;
    }
    onStep("Building the search index.");
    await index(db);
    onStep("Verifying.");
    const fault = firstFault(await checkPostgres(db));
    if (fault) throw faultyCopy(fault);
    return counts;
  }
  return withPostgres(url, (db) => underLocks(db, undefined, load));
}

/** Writes a PostgreSQL database, as it is at this moment, into a new SQLite file. Servers may go on meanwhile. */
export function copyFromPostgres(url: string, file: string): Promise<void> {
  return inSnapshot(url, (postgres) =>
    createDatabase(file, async (sqlite) => {
      for (const table of await tablesToCopy(sqlite)) await copyTable(postgres, sqlite, table);
    }),
  );
}

async function requireEmpty(db: Database, table: TableName, url: string): Promise<void> {
  if ((await sql`select from ${sql.table(table)} limit 1`.execute(db)).rows.length === 0) return;
  const detail = `The PostgreSQL database ${nameOfDatabase(url)} is not empty. Nothing was changed.`;
  throw new Problem("conflict", detail, "Make a new one with `createdb`, and name that.");
}

function faultyCopy(fault: string): Problem {
  return new Problem("internal", `The copy failed its check, and was undone. ${fault}.`, "Run `throughline verify`.");
}
