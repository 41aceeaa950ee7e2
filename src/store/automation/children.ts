import type { Database, Tables } from "../schema/tables.ts";

export type ChildRow = Tables["children"];

export async function insertChild(db: Database, row: ChildRow): Promise<void> {
  await db.insertInto("children").values(row).execute();
}

/** Undefined for a chat that no agent started. */
export function findChild(db: Database, chatId: string): Promise<ChildRow | undefined> {
  return db.selectFrom("children").selectAll().where("chatId", "=", chatId).executeTakeFirst();
}

/** Oldest first. */
export function readChildren(db: Database, parentId: string): Promise<ChildRow[]> {
  return db
    .selectFrom("children")
    .innerJoin("chats", "chats.id", "children.chatId")
    .selectAll("children")
    .where("parentId", "=", parentId)
    .orderBy("chats.createdAt")
    .execute();
}
