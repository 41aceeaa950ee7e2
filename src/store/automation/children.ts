import type { Database, Tables } from "../schema/tables.ts";

export type ChildRow = Tables["children"];

export async function insertChild(db: Database, row: ChildRow): Promise<void> {
  await db.insertInto("children").values(row).execute();
}

/** Returns undefined for a chat that no agent started. */
export function findChild(db: Database, chatId: string): Promise<ChildRow | undefined> {
  return db.selectFrom("children").selectAll().where("chatId", "=", chatId).executeTakeFirst();
}

/** The oldest comes first. */
export function readChildren(db: Database, parentId: string): Promise<ChildRow[]> {
  return db
    .selectFrom("children")
    .innerJoin("chats", "chats.id", "children.chatId")
    .selectAll("children")
    .where("parentId", "=", parentId)
    .orderBy("chats.createdAt")
    .execute();
}

/** Returns the ids of a chat's children, of theirs, and so on. */
export async function readDescendants(db: Database, chatId: string): Promise<string[]> {
  const ids: string[] = [];
  for (const child of await readChildren(db, chatId))
    ids.push(child.chatId, ...(await readDescendants(db, child.chatId)));
  return ids;
}
