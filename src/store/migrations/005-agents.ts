import type { ColumnDefinitionBuilder as Column } from "kysely";
import type { Database } from "../schema.ts";

const key = (column: Column): Column => column.primaryKey().notNull();
const required = (column: Column): Column => column.notNull();
const goesWith = (table: string, column: Column): Column => column.references(`${table}.id`).onDelete("cascade");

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
    .addColumn("tokenId", "text", (column) => goesWith("tokens", required(column)))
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
    .addColumn("projectId", "text", (column) => goesWith("projects", column))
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
    .addColumn("projectId", "text", (column) => goesWith("projects", key(column)))
    .addColumn("enabled", "integer", required)
    .addColumn("maxDepth", "integer", required)
    .addColumn("maxChildren", "integer", required)
    .addColumn("maxTurns", "integer", required)
    .addColumn("maxUsd", "double precision", required)
    .execute();

  await db.schema
    .createTable("children")
    .addColumn("chatId", "text", (column) => goesWith("chats", key(column)))
    .addColumn("parentId", "text", (column) => goesWith("chats", required(column)))
    .addColumn("errandId", "text", required)
    .addColumn("depth", "integer", required)
    .execute();
  await db.schema.createIndex("childrenOfParent").on("children").column("parentId").execute();

  await db.schema
    .createTable("reportedTurns")
    .addColumn("turnId", "text", (column) => goesWith("turns", key(column)))
    .execute();

  await db.schema
    .createTable("wakeUps")
    .addColumn("id", "text", key)
    .addColumn("chatId", "text", (column) => goesWith("chats", required(column)))
    .addColumn("errandId", "text", required)
    .addColumn("dueAt", "text", required)
    .addColumn("text", "text", required)
    .execute();
  await db.schema.createIndex("wakeUpsByTime").on("wakeUps").column("dueAt").execute();
  await db.schema.createIndex("wakeUpsOfChat").on("wakeUps").column("chatId").execute();
}
