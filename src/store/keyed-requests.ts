import type { Database, Tables } from "./schema/tables.ts";

export type KeyedRequest = Tables["keyedRequests"];

export function findKeyedRequest(db: Database, id: string): Promise<KeyedRequest | undefined> {
  return db.selectFrom("keyedRequests").selectAll().where("id", "=", id).executeTakeFirst();
}

/** Returns false if another request has the id. */
export async function addKeyedRequest(db: Database, request: KeyedRequest): Promise<boolean> {
  if (await findKeyedRequest(db, request.id)) return false;
  await db.insertInto("keyedRequests").values(request).execute();
  return true;
}

export async function changeKeyedRequest(db: Database, id: string, changes: Partial<KeyedRequest>): Promise<void> {
  await db.updateTable("keyedRequests").set(changes).where("id", "=", id).execute();
}

export async function deleteKeyedRequest(db: Database, id: string): Promise<void> {
  await db.deleteFrom("keyedRequests").where("id", "=", id).execute();
}

export async function deleteKeyedRequestsBefore(db: Database, time: string): Promise<void> {
  await db.deleteFrom("keyedRequests").where("updatedAt", "<", time).execute();
}
