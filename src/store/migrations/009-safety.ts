import type { Database } from "../schema/tables.ts";
import { required } from "./columns.ts";

export async function addSafety(db: Database): Promise<void> {
  await addDenyRules(db);
}

async function addDenyRules(db: Database): Promise<void> {
  await db.schema
    .alterTable("projects")
    .addColumn("denyRules", "text", (column) => required(column).defaultTo("[]"))
    .execute();
}
