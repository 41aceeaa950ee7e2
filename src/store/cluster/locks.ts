import type { Database } from "../schema/tables.ts";
import { memberStates } from "./nodes.ts";

// Locks are rows, because advisory locks would outlast a frozen server, and not a restart of the database.

/** Returns true if the node has the lock now. */
export async function tryLock(db: Database, name: string, nodeId: string): Promise<boolean> {
  const member = db.selectFrom("nodes").where("id", "=", nodeId).where("state", "in", memberStates).forShare();
  const row = await db
    .insertInto("locks")
    .columns(["name", "nodeId"])
    .expression(member.select((node) => [node.val(name).as("name"), "id"]))
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ nodeId }).where("locks.nodeId", "=", nodeId))
    .returning("name")
    .executeTakeFirst();
  return row !== undefined;
}

/** Frees one of a node's locks, or all. */
export async function unlock(db: Database, nodeId: string, name?: string): Promise<void> {
  const query = db.deleteFrom("locks").where("nodeId", "=", nodeId);
  await (name === undefined ? query : query.where("name", "=", name)).execute();
}

export async function isLocked(db: Database, name: string): Promise<boolean> {
  return (await db.selectFrom("locks").select("name").where("name", "=", name).executeTakeFirst()) !== undefined;
}
