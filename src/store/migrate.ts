import { Problem } from "../chat/problem.ts";
import { createChatTables } from "./migrations/001-chats.ts";
import { createHistoryTables } from "./migrations/002-history.ts";
import { createProjectTables } from "./migrations/003-projects.ts";
import { createAutomationTables } from "./migrations/004-automation.ts";
import { createAgentTables } from "./migrations/005-agents.ts";
import { createTrustTables } from "./migrations/006-trust.ts";
import type { Database } from "./schema.ts";
import { damaged } from "./trouble.ts";

/** Migration N makes format N. A released one is never edited. */
const migrations: ((db: Database) => Promise<void>)[] = [
  createChatTables,
  createHistoryTables,
  createProjectTables,
  createAutomationTables,
  createAgentTables,
  createTrustTables,
];

export const currentFormat: number = migrations.length;

/** Only reads, so that a database from a newer program is refused untouched. */
export async function readFormat(db: Database): Promise<number> {
  const tables = await db.introspection.getTables();
  if (tables.length === 0) return 0;
  const hasFormat = tables.some(({ name }) => name === "format");
  const { version } = (hasFormat && (await db.selectFrom("format").select("version").executeTakeFirst())) || {};
  if (!version) throw damaged("it names no format, or is another program's");
  if (version <= migrations.length) return version;
  throw new Problem(
    "unavailable",
    `The data is in format ${version}, and this Throughline knows formats up to ${migrations.length}. It was left untouched.`,
    "Upgrade Throughline, or set THROUGHLINE_DATA to another folder.",
  );
}

export async function migrate(db: Database, from: number, to = currentFormat): Promise<void> {
  if (from === to) return;
  await db.transaction().execute(async (transaction) => {
    await transaction.schema.createTable("format").ifNotExists().addColumn("version", "integer").execute();
    for (const migration of migrations.slice(from, to)) await migration(transaction);
    await transaction.deleteFrom("format").execute();
    await transaction.insertInto("format").values({ version: to }).execute();
  });
}
