import type { ColumnDefinitionBuilder as Column } from "kysely";
import type { Database } from "../schema/tables.ts";
import { goesWith, key, required } from "./columns.ts";

const chatWhileItExists = (column: Column): Column => column.references("chats.id").onDelete("set null");

export async function createAutomationTables(db: Database): Promise<void> {
  await createTriggerTables(db);
  await createNotificationTables(db);
  await db.schema
    .createTable("curators")
    .addColumn("projectId", "text", (column) => goesWith("projects")(key(column)))
    .addColumn("enabled", "integer", required)
    .addColumn("model", "text")
    .addColumn("quietMinutes", "double precision", required)
    .addColumn("startWithOverview", "integer", required)
    .addColumn("chatId", "text", chatWhileItExists)
    .addColumn("readUntil", "text")
    .addColumn("job", "text")
    .addColumn("nextRunAt", "text")
    .addColumn("lastRunAt", "text")
    .addColumn("error", "text")
    .addColumn("overview", "text")
    .execute();
}

async function createTriggerTables(db: Database): Promise<void> {
  await db.schema
    .createTable("triggers")
    .addColumn("id", "text", key)
    .addColumn("projectId", "text", (column) => goesWith("projects")(required(column)))
    .addColumn("name", "text", required)
    .addColumn("cron", "text")
    .addColumn("timeZone", "text", required)
    .addColumn("event", "text")
    .addColumn("webhook", "integer", required)
    .addColumn("secret", "text")
    .addColumn("model", "text")
    .addColumn("permissions", "text")
    .addColumn("budgetUsd", "double precision")
    .addColumn("runIn", "text", required)
    .addColumn("missed", "text", required)
    .addColumn("overlap", "text", required)
    .addColumn("approvalMinutes", "double precision", required)
    .addColumn("paused", "integer", required)
    .addColumn("failures", "integer", required)
    .addColumn("chatId", "text", chatWhileItExists)
    .addColumn("nextRunAt", "text")
    .addColumn("heardUntil", "text", required)
    .addColumn("createdAt", "text", required)
    .addColumn("prompt", "text", required)
    .execute();
  await db.schema.createIndex("triggersByTime").on("triggers").column("nextRunAt").execute();
  await db.schema.createIndex("triggersByEvent").on("triggers").columns(["event", "projectId"]).execute();
  await db.schema.createIndex("triggersByChat").on("triggers").column("chatId").execute();

  await db.schema
    .createTable("triggerRuns")
    .addColumn("id", "text", key)
    .addColumn("triggerId", "text", (column) => goesWith("triggers")(required(column)))
    .addColumn("position", "integer", required)
    .addColumn("firing", "text", required)
    .addColumn("cause", "text", required)
    .addColumn("status", "text", required)
    .addColumn("chatId", "text", chatWhileItExists)
    .addColumn("turnId", "text")
    .addColumn("estimatedCostUsd", "double precision")
    .addColumn("createdAt", "text", required)
    .addColumn("endedAt", "text")
    .addColumn("detail", "text")
    .addColumn("prompt", "text")
    .addUniqueConstraint("runOrder", ["triggerId", "position"])
    .addUniqueConstraint("firesOnce", ["triggerId", "firing"])
    .execute();
  await db.schema.createIndex("runsByStatus").on("triggerRuns").columns(["status", "triggerId"]).execute();
  await db.schema.createIndex("runsByChat").on("triggerRuns").column("chatId").execute();
}

async function createNotificationTables(db: Database): Promise<void> {
  await db.schema
    .createTable("channels")
    .addColumn("id", "text", key)
    .addColumn("name", "text", required)
    .addColumn("format", "text", required)
    .addColumn("url", "text", required)
    .addColumn("kinds", "text", required)
    .addColumn("secret", "text", required)
    .addColumn("keys", "text")
    .addColumn("deliveredAt", "text")
    .addColumn("error", "text")
    .addColumn("createdAt", "text", required)
    .execute();

  await db.schema
    .createTable("deliveries")
    .addColumn("id", "text", key)
    .addColumn("channelId", "text", (column) => goesWith("channels")(required(column)))
    .addColumn("chatId", "text", goesWith("chats"))
    .addColumn("tries", "integer", required)
    .addColumn("nextTryAt", "text", required)
    .addColumn("createdAt", "text", required)
    .addColumn("notification", "text", required)
    .execute();
  await db.schema.createIndex("deliveriesByTime").on("deliveries").columns(["channelId", "nextTryAt"]).execute();
}
