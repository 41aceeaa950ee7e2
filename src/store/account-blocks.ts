import { compiledOnce } from "./compiled.ts";
import type { Database, Tables } from "./schema/tables.ts";

export type AccountBlock = Tables["accountBlocks"];

export const readAccountBlocks: (db: Database) => Promise<AccountBlock[]> = compiledOnce((db) =>
  db.selectFrom("accountBlocks").selectAll(),
);

export async function saveAccountBlock(db: Database, block: AccountBlock): Promise<void> {
  await db
    .insertInto("accountBlocks")
    .values(block)
    .onConflict((conflict) => conflict.column("account").doUpdateSet(block))
    .execute();
}

export async function deleteAccountBlock(db: Database, account: string): Promise<void> {
  await db.deleteFrom("accountBlocks").where("account", "=", account).execute();
}
