import { Problem } from "../chat/problem.ts";
import { createChatTables } from "./migrations/001-chats.ts";
import { createHistoryTables } from "./migrations/002-history.ts";
import { createProjectTables } from "./migrations/003-projects.ts";
import { createAutomationTables } from "./migrations/004-automation.ts";
import { createAgentTables } from "./migrations/005-agents.ts";
import type { Database } from "./schema.ts";

/** Migration N makes format N. A released one is never edited. */
const migrations: ((db: Database) => Promise<void>)[] = [
  createChatTables,
  createHistoryTables,
  createProjectTables,
  createAutomationTables,
  createAgentTables,
];

/** Only reads, so that a database from a newer program is refused untouched. */
export async function readFormat(db: Database): Promise<number> {
  const tables = await db.introspection.getTables();
  if (!tables.some(({ name }) => name === "format")) return 0;
  const { version } = await db.selectFrom("format").select("version").executeTakeFirstOrThrow();
  if (version <= migrations.length) return version;
  throw new Problem(
    "unavailable",
    `The data is in format ${version}, and this Throughline knows formats up to ${migrations.length}. It was left untouched.`,
    "Upgrade Throughline, or set THROUGHLINE_DATA to another folder.",
  );
}

export async function migrate(db: Database, from: number): Promise<void> {
  if (from === migrations.length) return;
  await db.transaction().execute(async (transaction) => {
    await transaction.schema.createTable("format").ifNotExists().addColumn("version", "integer").execute();
    for (const migration of migrations.slice(from)) await migration(transaction);
    await transaction.deleteFrom("format").execute();
    await transaction.insertInto("format").values({ version: migrations.length }).execute();
  });
}
