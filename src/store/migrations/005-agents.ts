import type { Database } from "../schema/tables.ts";
import { goesWith, key, required } from "./columns.ts";

export async function createAgentTables(db: Database): Promise<void> {
  for (const name of ["startedBy", "permissions", "budgetWarning", "errandId"]) {
    await db.schema.alterTable("turns").addColumn(name, "text").execute();
  }
  await db.schema.alterTable("turns").addColumn("budgetUsd", "double precision").execute();
  await db.schema
    .createIndex("turnsOfErrand")
    .on("turns")
    .column("errandId")
    .where("errandId", "is not", null)
    .execute();
  await db.schema.createIndex("turnsByEnding").on("turns").column("endedAt").execute();

  await db.schema
    .createTable("tokens")
    .addColumn("id", "text", key)
    .addColumn("name", "text", required)
    .addColumn("hash", "text", (column) => required(column).unique())
    .addColumn("readOnly", "integer", required)
    .addColumn("projectIds", "text")
    .addColumn("createdAt", "text", required)
    .addColumn("usedAt", "text")
    .execute();
  await db.schema
    .createTable("tokenUploads")
    .addColumn("tokenId", "text", goesWith("tokens", required))
    .addColumn("hash", "text", (column) => required(column).references("files.hash").onDelete("cascade"))
    .addPrimaryKeyConstraint("tokenUploadsKey", ["hash", "tokenId"])
    .execute();
  await createBudgetTables(db);
  await createFamilyTables(db);
}

async function createBudgetTables(db: Database): Promise<void> {
  await db.schema
    .createTable("budgets")
    .addColumn("id", "text", key)
    .addColumn("projectId", "text", goesWith("projects"))
    .addColumn("turnUsd", "double precision")
    .addColumn("dayUsd", "double precision")
    .addColumn("totalUsd", "double precision")
    .execute();
  await db.schema
    .createTable("budgetWarnings")
    .addColumn("meter", "text", key)
    .addColumn("occasion", "text", required)
    .execute();
}

async function createFamilyTables(db: Database): Promise<void> {
  await db.schema
    .createTable("selfDriving")
    .addColumn("projectId", "text", goesWith("projects", key))
    .addColumn("enabled", "integer", required)
    .addColumn("maxDepth", "integer", required)
    .addColumn("maxChildren", "integer", required)
    .addColumn("maxTurns", "integer", required)
    .addColumn("maxUsd", "double precision", required)
    .execute();

  await db.schema
    .createTable("children")
    .addColumn("chatId", "text", goesWith("chats", key))
    .addColumn("parentId", "text", goesWith("chats", required))
    .addColumn("errandId", "text", required)
    .addColumn("depth", "integer", required)
    .execute();
  await db.schema.createIndex("childrenOfParent").on("children").column("parentId").execute();

  await db.schema.createTable("reportedTurns").addColumn("turnId", "text", goesWith("turns", key)).execute();

  await db.schema
    .createTable("wakeUps")
    .addColumn("id", "text", key)
    .addColumn("chatId", "text", goesWith("chats", required))
    .addColumn("errandId", "text", required)
    .addColumn("dueAt", "text", required)
    .addColumn("text", "text", required)
    .execute();
  await db.schema.createIndex("wakeUpsByTime").on("wakeUps").column("dueAt").execute();
  await db.schema.createIndex("wakeUpsOfChat").on("wakeUps").column("chatId").execute();
}
