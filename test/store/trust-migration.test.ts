import { Kysely } from "kysely";
import { expect, test } from "vitest";
import { migrate } from "../../src/store/migrate.ts";
import { withPostgres } from "../../src/store/postgres/database.ts";
import { connect } from "../../src/store/sqlite/connection.ts";
import { sqliteDialect } from "../../src/store/sqlite/dialect.ts";
import { newDatabase, query } from "../harness/postgres.ts";
import { onEachDatabase } from "./stores.ts";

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

onEachDatabase((database) => {
  test("of format 8, only folders that an import named and no turn used here lose their trust", async () => {
    const projects = [
      { id: "added", trusted: 1 },
      { id: "added, then imported into", importedTurns: 1, turns: 1, trusted: 1 },
      { id: "imported and never used", isImported: true, importedTurns: 2, turns: 2, trusted: null },
      { id: "imported, with an empty chat", isImported: true, trusted: null },
      { id: "imported and continued", isImported: true, importedTurns: 1, turns: 2, trusted: 1 },
      { id: "imported, with a new chat", isImported: true, turns: 1, trusted: 1 },
      { id: "imported and also added", isImported: true, path: "added", trusted: 1 },
      { id: "used only in its stand-in", isImported: true, standIn: "/stand-in", turns: 1, trusted: null },
    ];
    const migrated = await withEmptyDatabase(database, async (db) => {
      const insert = (table, row) =>
        db
          .insertInto(table)
          .values({ ...blanks[table], ...row })
          .execute();
      await migrate(db, 0, 8);
      for (const { id, path = id, standIn, isImported, importedTurns, turns = 0 } of projects) {
        await insert("projects", { id, path, standIn });
        await insert("chats", { id, projectId: id });
        if (isImported) await insert("importedProjects", { projectId: id, importId: "i", folder: id });
        if (importedTurns) await insert("importedChats", { chatId: id, importId: "i", source: id, importedTurns });
        for (let position = 1; position <= turns; position++)
          await insert("turns", { id: id + position, chatId: id, position });
      }
      await migrate(db, 8);
      return db.selectFrom("projects").select(["id", "trusted"]).execute();
    });
    const byId = (rows) => Object.fromEntries(rows.map(({ id, trusted }) => [id, trusted]));
    expect(byId(migrated)).toEqual(byId(projects));
  });
});
