import type { Database } from "../schema/tables.ts";
import { createSearchIndex } from "../search-index.ts";
import { goesWith, key, required } from "./columns.ts";

export async function createHistoryTables(db: Database): Promise<void> {
  await db.schema.alterTable("projects").addColumn("standIn", "text").execute();
  await db.schema.createIndex("forksOfChat").on("chats").column("forkedFrom").execute();
  // Without it, erasing an entry would read every branch to check that none ends there.
  await db.schema.createIndex("branchesByHead").on("branches").column("headId").execute();

  await db.schema
    .createTable("entryFiles")
    .addColumn("entryId", "text", goesWith("entries", required))
    .addColumn("hash", "text", required)
    .addPrimaryKeyConstraint("entryFileKey", ["entryId", "hash"])
    .execute();
  await db.schema.createIndex("usesOfFile").on("entryFiles").column("hash").execute();

  await createImportTables(db);

  await db.schema
    .createTable("searchDocuments")
    .addColumn("id", "integer", key)
    .addColumn("entryId", "text", goesWith("entries"))
    .addColumn("chatId", "text", goesWith("chats"))
    .execute();
  for (const [name, column] of Object.entries({ documentOfEntry: "entryId", documentOfChat: "chatId" })) {
    const index = db.schema.createIndex(name).on("searchDocuments").column(column).unique();
    await index.where(column, "is not", null).execute();
  }
  await createSearchIndex(db);
}

async function createImportTables(db: Database): Promise<void> {
  await db.schema
    .createTable("imports")
    .addColumn("id", "text", key)
    .addColumn("status", "text", required)
    .addColumn("paths", "text", required)
    .addColumn("files", "integer", required)
    .addColumn("error", "text")
    .addColumn("createdAt", "text", required)
    .addColumn("endedAt", "text")
    .execute();

  await db.schema
    .createTable("importFiles")
    .addColumn("importId", "text", goesWith("imports", required))
    .addColumn("file", "text", required)
    .addColumn("outcome", "text", required)
    .addColumn("chatId", "text")
    .addColumn("stamp", "text", required)
    .addColumn("reason", "text", required)
    .addColumn("damage", "text", required)
    .addPrimaryKeyConstraint("importFileKey", ["file", "importId"])
    .execute();
  await db.schema.createIndex("filesOfImport").on("importFiles").columns(["importId", "outcome"]).execute();

  await db.schema
    .createTable("importedChats")
    .addColumn("chatId", "text", goesWith("chats", key))
    .addColumn("importId", "text", required)
    .addColumn("source", "text", (column) => required(column).unique())
    .addColumn("importedTurns", "integer", required)
    .execute();

  await db.schema
    .createTable("importedProjects")
    .addColumn("projectId", "text", goesWith("projects", key))
    .addColumn("importId", "text", required)
    .addColumn("folder", "text", (column) => required(column).unique())
    .execute();

  await db.schema.createTable("unfinishedChats").addColumn("chatId", "text", key).execute();
}
