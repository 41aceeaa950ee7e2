import type { Database } from "../schema/tables.ts";
import { goesWith, key, required } from "./columns.ts";

export async function createClusterTables(db: Database): Promise<void> {
  await db.schema
    .createTable("nodes")
    .addColumn("id", "text", key)
    .addColumn("serverId", "text", required)
    .addColumn("machine", "text", required)
    .addColumn("dataFolder", "text", required)
    .addColumn("name", "text", required)
    .addColumn("version", "text", required)
    .addColumn("issuer", "text")
    .addColumn("state", "text", required)
    .addColumn("capacity", "integer", required)
    .addColumn("startedAt", "text", required)
    .addColumn("seenAt", "double precision", required)
    .addColumn("lifeMs", "integer", required)
    .addColumn("awaitedUntil", "double precision")
    .execute();

  await db.schema.alterTable("leases").addColumn("nodeId", "text").execute();
  await db.schema.alterTable("leases").addColumn("background", "text").execute();
  await db.schema.createIndex("leasesOfNode").on("leases").column("nodeId").execute();

  await db.schema
    .createTable("asks")
    .addColumn("id", "text", key)
    .addColumn("chatId", "text", goesWith("chats", required))
    .addColumn("ask", "text", required)
    .execute();

  await db.schema
    .createTable("declines")
    .addColumn("turnId", "text", goesWith("turns", required))
    .addColumn("nodeId", "text", goesWith("nodes", required))
    .addPrimaryKeyConstraint("declinesKey", ["turnId", "nodeId"])
    .execute();

  await db.schema.createTable("locks").addColumn("name", "text", key).addColumn("nodeId", "text", required).execute();

  await db.schema
    .createTable("leftovers")
    .addColumn("id", "text", key)
    .addColumn("serverId", "text", required)
    .addColumn("runtime", "text", required)
    .addColumn("session", "text", required)
    .execute();

  await db.schema.createTable("secrets").addColumn("name", "text", key).addColumn("value", "text", required).execute();
}
