import type { Database } from "../schema.ts";

export async function createAgentTables(db: Database): Promise<void> {
  for (const name of ["startedBy", "permissions", "budgetWarning"]) {
    await db.schema.alterTable("turns").addColumn(name, "text").execute();
  }
  await db.schema.alterTable("turns").addColumn("budgetUsd", "double precision").execute();
}
