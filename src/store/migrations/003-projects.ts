import type { Database } from "../schema/tables.ts";
import { goesWith, key, required } from "./columns.ts";

export async function createProjectTables(db: Database): Promise<void> {
  for (const [name, value] of Object.entries({ kind: "folder", mcpServers: "{}", pinnedFiles: "[]" })) {
    await db.schema
      .alterTable("projects")
      .addColumn(name, "text", (column) => column.notNull().defaultTo(value))
      .execute();
  }
  await db.schema.alterTable("chats").addColumn("worktree", "text").execute();

  await db.schema
    .createTable("checkpoints")
    .addColumn("turnId", "text", goesWith("turns", key))
    .addColumn("folder", "text", required)
    .addColumn("before", "text")
    .addColumn("after", "text")
    .addColumn("files", "integer", required)
    .addColumn("problem", "text")
    .addColumn("leftOut", "text")
    .execute();
  await db.schema.createIndex("checkpointsByEnd").on("checkpoints").column("after").execute();

  // There is no foreign key, because a copy must still be found, and removed, after its chat is erased.
  await db.schema
    .createTable("terminals")
    .addColumn("chatId", "text", key)
    .addColumn("session", "text", required)
    .execute();
}
