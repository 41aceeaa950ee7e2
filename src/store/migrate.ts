import { sql } from "kysely";
import { Problem } from "../chat/problem.ts";
import { createChatTables } from "./migrations/001-chats.ts";
import { createHistoryTables } from "./migrations/002-history.ts";
import { createProjectTables } from "./migrations/003-projects.ts";
import { createAutomationTables } from "./migrations/004-automation.ts";
import { createAgentTables } from "./migrations/005-agents.ts";
import { createTrustTables } from "./migrations/006-trust.ts";
import { createClusterTables } from "./migrations/007-cluster.ts";
import { createHostTables } from "./migrations/008-hosts.ts";
import { addSafety } from "./migrations/009-safety.ts";
import { isPostgres } from "./postgres/sql.ts";
import type { Database } from "./schema/tables.ts";
import { damaged } from "./trouble.ts";

/** Migration N makes format N. A released one is never edited. */
const migrations: ((db: Database) => Promise<void>)[] = [
  createChatTables,
  createHistoryTables,
  createProjectTables,
  createAutomationTables,
  createAgentTables,
  createTrustTables,
  createClusterTables,
  createHostTables,
  addSafety,
];

export const currentFormat: number = migrations.length;

/** Only reads, so that a database from a newer program is refused untouched. */
export async function readFormat(db: Database): Promise<number> {
  const tables = await readTableNames(db);
  if (tables.length === 0) return 0;
  const hasFormat = tables.includes("format");
  const { version } = (hasFormat && (await db.selectFrom("format").select("version").executeTakeFirst())) || {};
  if (!version && isPostgres(db))
    throw new Problem("unavailable", "The PostgreSQL database holds another program's tables.", "Name an empty one.");
  if (!version) throw damaged("it names no format, or is another program's");
  if (version <= migrations.length) return version;
  throw new Problem(
    "unavailable",
    `The data is in format ${version}, and this Throughline knows formats up to ${migrations.length}. It was left untouched.`,
    `Upgrade Throughline, or ${isPostgres(db) ? "name another database" : "set THROUGHLINE_DATA to another folder"}.`,
  );
}

export async function migrate(db: Database, from: number, to = currentFormat): Promise<void> {
  if (from === to) return;
  await db.transaction().execute((transaction) => applyMigrations(transaction, from, to));
}

export async function applyMigrations(transaction: Database, from: number, to = currentFormat): Promise<void> {
  await transaction.schema.createTable("format").ifNotExists().addColumn("version", "integer").execute();
  for (const migration of migrations.slice(from, to)) await migration(transaction);
  await transaction.deleteFrom("format").execute();
  await transaction.insertInto("format").values({ version: to }).execute();
}

/** On PostgreSQL, it reads the tables of the schema that the connection uses. Other schemas may be other programs'. */
export async function readTableNames(db: Database): Promise<string[]> {
  const names = isPostgres(db)
    ? sql<{ name: string }>`select tablename as name from pg_tables where schemaname = current_schema()`
    : sql<{ name: string }>`select name from sqlite_schema where type = 'table'`;
  return (await names.execute(db)).rows.map(({ name }) => name);
}
