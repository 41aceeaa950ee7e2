import type { Database } from "../schema/tables.ts";
import { goesWith, key, required } from "./columns.ts";

export async function createHostTables(db: Database): Promise<void> {
  await db.schema
    .createTable("conversations")
    .addColumn("key", "text", key)
    .addColumn(
      "chatId",
      "text",
      goesWith("chats", (column) => column.unique()),
    )
    .addColumn("tip", "text")
    .addColumn("isCutShort", "integer", required)
    .addColumn("cause", "text")
    .addColumn("forkOf", "text")
    .execute();

  // No foreign key names the entry: a fork copies its parent's rows, and erasing the parent takes some entries along.
  await db.schema
    .createTable("hostMessages")
    .addColumn("chatId", "text", goesWith("chats", required))
    .addColumn("digest", "text", required)
    .addColumn("parent", "text")
    .addColumn("role", "text", required)
    .addColumn("entryId", "text")
    .addPrimaryKeyConstraint("hostMessageKey", ["chatId", "digest"])
    .execute();

  await db.schema
    .createTable("hostReplies")
    .addColumn("chatId", "text", goesWith("chats", required))
    .addColumn("idempotencyKey", "text", required)
    .addColumn("requestDigest", "text", required)
    .addColumn("reply", "text", required)
    .addPrimaryKeyConstraint("hostReplyKey", ["chatId", "idempotencyKey"])
    .execute();
}
