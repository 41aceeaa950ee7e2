import { Kysely } from "kysely";
import { migrate } from "../../src/store/migrate.ts";
import { withPostgres } from "../../src/store/postgres/database.ts";
import { connect } from "../../src/store/sqlite/connection.ts";
import { sqliteDialect } from "../../src/store/sqlite/dialect.ts";
import { newDatabase, query } from "../harness/postgres.ts";

async function withEmptyDatabase(database, work) {
  if (database === "postgres") {
    const url = await newDatabase();
    await query(url, "drop schema public cascade; create schema public");
    return withPostgres(url, work);
  }
  const db = new Kysely({ dialect: sqliteDialect(() => connect(":memory:")) });
  return work(db).finally(() => db.destroy());
}

const filled = (names, value) => Object.fromEntries(names.split(" ").map((name) => [name, value]));
const blanks = {
  projects: {
    ...filled("name permissions driveMode instructions allowRules createdAt", ""),
    ...filled("continuity waitForLimits", 0),
  },
  chats: {
    ...filled("model thinking createdAt updatedAt", ""),
    ...filled("titledByUser archived starred unread lastEventId", 0),
  },
  turns: {
    ...filled("status origin model createdAt", ""),
    ...filled("attempts deltaMessages payloadBytes contextTokens", 0),
    ...filled("inputTokens cacheReadTokens cacheWriteTokens outputTokens", 0),
  },
};

/** Gives `work` an empty database of format 8, and a function that inserts a row with blanks for what is not given. */
export function withFormat8(database, work) {
  return withEmptyDatabase(database, async (db) => {
    const insert = (table, row) =>
      db
        .insertInto(table)
        .values({ ...blanks[table], ...row })
        .execute();
    await migrate(db, 0, 8);
    return work(db, insert);
  });
}
