import type { ColumnDefinitionBuilder as Column } from "kysely";
import type { Database } from "../schema.ts";

const key = (column: Column): Column => column.primaryKey().notNull();
const required = (column: Column): Column => column.notNull();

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
    .addColumn("turnId", "text", (column) => key(column).references("turns.id").onDelete("cascade"))
    .addColumn("folder", "text", required)
    .addColumn("before", "text")
    .addColumn("after", "text")
    .addColumn("files", "integer", required)
    .addColumn("problem", "text")
    .addColumn("leftOut", "text")
    .execute();
  await db.schema.createIndex("checkpointsByEnd").on("checkpoints").column("after").execute();

  // No foreign key: a copy must still be found, and removed, after its chat is erased.
  await db.schema
    .createTable("terminals")
    .addColumn("chatId", "text", key)
    .addColumn("session", "text", required)
    .execute();
}
