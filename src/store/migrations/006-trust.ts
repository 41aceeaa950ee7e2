import type { Database } from "../schema/tables.ts";
import { goesWith, key, required } from "./columns.ts";

export async function createTrustTables(db: Database): Promise<void> {
  await db.schema
    .alterTable("projects")
    .addColumn("sandbox", "integer", (column) => required(column).defaultTo(0))
    .execute();

  await db.schema
    .createTable("devices")
    .addColumn("id", "text", key)
    .addColumn("hash", "text", (column) => required(column).unique())
    .addColumn("issuer", "text", required)
    .addColumn("name", "text", required)
    .addColumn("user", "text")
    .addColumn("createdAt", "text", required)
    .addColumn("usedAt", "text", required)
    .execute();

  await db.schema
    .createTable("pairings")
    .addColumn("hash", "text", key)
    .addColumn("deviceId", "text", goesWith("devices"))
    .addColumn("expiresAt", "text", required)
    .execute();
}
