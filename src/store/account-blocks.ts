import { sql } from "kysely";
import { compiledOnce } from "./compiled.ts";
import type { Database, Tables } from "./schema/tables.ts";

/** A block with no `model` holds for all of the account's. */
export type AccountBlock = Tables["accountBlocks"] & { model: string | null };

export const readAccountBlocks: (db: Database) => Promise<AccountBlock[]> = compiledOnce((db) => {
  const columns = ["account", "kind", "until", "streak", "keyDigest"] as const;
  return db
    .selectFrom("accountBlocks")
    .select([...columns, sql<string | null>`cast(null as text)`.as("model")])
    .unionAll(db.selectFrom("modelBlocks").select([...columns, "model"]));
});

export async function saveAccountBlock(db: Database, { model, ...block }: AccountBlock): Promise<void> {
  await deleteAccountBlock(db, { account: block.account, model });
  if (model === null) await db.insertInto("accountBlocks").values(block).execute();
  else
    await db
      .insertInto("modelBlocks")
      .values({ ...block, model })
      .execute();
}

export async function deleteAccountBlock(
  db: Database,
  { account, model }: Pick<AccountBlock, "account" | "model">,
): Promise<void> {
  if (model === null) await db.deleteFrom("accountBlocks").where("account", "=", account).execute();
  else await db.deleteFrom("modelBlocks").where("account", "=", account).where("model", "=", model).execute();
}

export async function deleteBlocksOf(db: Database, account: string): Promise<void> {
  for (const table of ["accountBlocks", "modelBlocks"] as const)
    await db.deleteFrom(table).where("account", "=", account).execute();
}
