import type { ColumnDefinitionBuilder as Column } from "kysely";
import type { Database } from "../schema/tables.ts";
import { key, required } from "./columns.ts";

const requiredIn =
  (table: string) =>
  (column: Column): Column =>
    column.notNull().references(`${table}.id`);

export async function createChatTables(db: Database): Promise<void> {
  await db.schema
    .createTable("projects")
    .addColumn("id", "text", key)
    .addColumn("name", "text", required)
    .addColumn("path", "text", required)
    .addColumn("permissions", "text", required)
    .addColumn("driveMode", "text", required)
    .addColumn("model", "text")
    .addColumn("instructions", "text", required)
    .addColumn("allowRules", "text", required)
    .addColumn("continuity", "integer", required)
    .addColumn("waitForLimits", "integer", required)
    .addColumn("createdAt", "text", required)
    .execute();

  await db.schema
    .createTable("chats")
    .addColumn("id", "text", key)
    .addColumn("projectId", "text", requiredIn("projects"))
    .addColumn("title", "text")
    .addColumn("titledByUser", "integer", required)
    .addColumn("model", "text", required)
    .addColumn("thinking", "text", required)
    .addColumn("permissions", "text")
    .addColumn("continuity", "integer")
    .addColumn("account", "text")
    .addColumn("archived", "integer", required)
    .addColumn("starred", "integer", required)
    .addColumn("unread", "integer", required)
    .addColumn("forkedFrom", "text")
    .addColumn("headId", "text")
    .addColumn("cause", "text")
    .addColumn("lastEventId", "integer", required)
    .addColumn("createdAt", "text", required)
    .addColumn("updatedAt", "text", required)
    .addColumn("trashedAt", "text")
    .execute();
  await db.schema.createIndex("chatsOfProject").on("chats").columns(["projectId", "updatedAt", "id"]).execute();
  await db.schema.createIndex("chatsByActivity").on("chats").columns(["updatedAt", "id"]).execute();

  // Turns, prompts and entries name no chat by a foreign key: a fork keeps them after their chat is erased.
  await db.schema
    .createTable("turns")
    .addColumn("id", "text", key)
    .addColumn("chatId", "text", required)
    .addColumn("position", "integer", required)
    .addColumn("status", "text", required)
    .addColumn("origin", "text", required)
    .addColumn("model", "text", required)
    .addColumn("baseId", "text")
    .addColumn("lastEntryId", "text")
    .addColumn("instructionsDigest", "text")
    .addColumn("settingsDigest", "text")
    .addColumn("kind", "text")
    .addColumn("reason", "text")
    .addColumn("account", "text")
    .addColumn("attempts", "integer", required)
    .addColumn("deltaMessages", "integer", required)
    .addColumn("payloadBytes", "integer", required)
    .addColumn("cacheMiss", "text")
    // These are not integers, because PostgreSQL would refuse the turn if a provider or an export gave a fraction.
    .addColumn("inputTokens", "double precision", required)
    .addColumn("cacheReadTokens", "double precision", required)
    .addColumn("cacheWriteTokens", "double precision", required)
    .addColumn("outputTokens", "double precision", required)
    .addColumn("contextTokens", "double precision", required)
    .addColumn("estimatedCostUsd", "double precision")
    .addColumn("firstTokenMs", "double precision")
    .addColumn("waitingUntil", "text")
    .addColumn("createdAt", "text", required)
    .addColumn("startedAt", "text")
    .addColumn("endedAt", "text")
    .addColumn("error", "text")
    .addColumn("reply", "text")
    .addColumn("drafts", "text")
    .addUniqueConstraint("turnOrder", ["chatId", "position"])
    .execute();
  await db.schema.createIndex("turnsByStatus").on("turns").columns(["status", "chatId", "position"]).execute();

  await db.schema
    .createTable("prompts")
    .addColumn("id", "text", key)
    .addColumn("chatId", "text", required)
    .addColumn("turnId", "text", requiredIn("turns"))
    .addColumn("position", "integer", required)
    .addColumn("idempotencyKey", "text")
    .addColumn("requestDigest", "text")
    .addColumn("content", "text", required)
    .addUniqueConstraint("promptOrder", ["turnId", "position"])
    .addUniqueConstraint("promptKey", ["chatId", "idempotencyKey"])
    .execute();

  // The large columns come last, so that a walk up the tree reads only the start of each row.
  await db.schema
    .createTable("entries")
    .addColumn("id", "text", key)
    .addColumn("parentId", "text")
    .addColumn("depth", "integer", required)
    .addColumn("turnId", "text", requiredIn("turns"))
    .addColumn("createdAt", "text", required)
    .addColumn("parentCallId", "text")
    .addColumn("runtime", "text")
    .addColumn("nativeId", "text")
    .addColumn("nativePath", "text")
    .addColumn("message", "text")
    .addColumn("native", "text")
    .execute();
  await db.schema.createIndex("entriesOfTurn").on("entries").columns(["turnId", "depth"]).execute();

  await db.schema
    .createTable("branches")
    .addColumn("chatId", "text", requiredIn("chats"))
    .addColumn("headId", "text", requiredIn("entries"))
    .addPrimaryKeyConstraint("branchKey", ["chatId", "headId"])
    .execute();

  await db.schema.createTable("files").addColumn("hash", "text", key).addColumn("content", "bytea", required).execute();

  await db.schema
    .createTable("bindings")
    .addColumn("chatId", "text", requiredIn("chats"))
    .addColumn("runtime", "text", required)
    .addColumn("session", "text")
    .addColumn("account", "text")
    .addColumn("branchCause", "text")
    .addColumn("awayCause", "text")
    .addColumn("closeCause", "text")
    .addPrimaryKeyConstraint("bindingKey", ["chatId", "runtime"])
    .execute();

  await db.schema
    .createTable("sessions")
    .addColumn("chatId", "text", requiredIn("chats"))
    .addColumn("id", "text", required)
    .addColumn("runtime", "text", required)
    .addColumn("session", "text", required)
    .addPrimaryKeyConstraint("sessionKey", ["chatId", "id"])
    .execute();

  await db.schema
    .createTable("leases")
    .addColumn("chatId", "text", (column) => key(column).references("chats.id"))
    .addColumn("epoch", "integer", required)
    .execute();

  await db.schema
    .createTable("events")
    .addColumn("chatId", "text", requiredIn("chats"))
    .addColumn("id", "integer", required)
    .addColumn("event", "text", required)
    .addPrimaryKeyConstraint("eventKey", ["chatId", "id"])
    .execute();

  await db.schema
    .createTable("approvals")
    .addColumn("id", "text", key)
    .addColumn("chatId", "text", requiredIn("chats"))
    .addColumn("turnId", "text", requiredIn("turns"))
    .addColumn("status", "text", required)
    .addColumn("createdAt", "text", required)
    .addColumn("request", "text", required)
    .addColumn("answer", "text")
    .execute();
  await db.schema.createIndex("approvalsByStatus").on("approvals").columns(["status", "chatId"]).execute();

  await db.schema
    .createTable("accountBlocks")
    .addColumn("account", "text", key)
    .addColumn("kind", "text", required)
    .addColumn("until", "text")
    .addColumn("streak", "integer", required)
    .addColumn("keyDigest", "text", required)
    .execute();
}
