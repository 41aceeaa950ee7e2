import type { ColumnDefinitionBuilder as Column } from "kysely";
import type { Database } from "../schema.ts";

const key = (column: Column): Column => column.primaryKey().notNull();
const required = (column: Column): Column => column.notNull();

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
    .addColumn("deviceId", "text", (column) => column.references("devices.id").onDelete("cascade"))
    .addColumn("expiresAt", "text", required)
    .execute();
}
