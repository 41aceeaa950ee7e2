import { expect, test } from "vitest";
import { migrate } from "../../src/store/migrate.ts";
import { withFormat8 } from "./format-8.ts";
import { onEachDatabase } from "./stores.ts";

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
    const migrated = await withFormat8(database, async (db, insert) => {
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
