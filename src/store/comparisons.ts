import type { Updateable } from "kysely";
import type { Database, Tables } from "./schema/tables.ts";

export type ComparedRow = Tables["comparedChats"];

export async function insertCompared(db: Database, row: ComparedRow): Promise<void> {
  await db.insertInto("comparedChats").values(row).execute();
}

export async function updateCompared(db: Database, chatId: string, changes: Updateable<ComparedRow>): Promise<void> {
  await db.updateTable("comparedChats").set(changes).where("chatId", "=", chatId).execute();
}

export function findCompared(db: Database, chatId: string): Promise<ComparedRow | undefined> {
  return db.selectFrom("comparedChats").selectAll().where("chatId", "=", chatId).executeTakeFirst();
}

/** The newest comparison comes first, with its models in the order that was asked for. */
export function readComparedOf(db: Database, parentId: string): Promise<ComparedRow[]> {
  const query = db.selectFrom("comparedChats").selectAll().where("parentId", "=", parentId);
  return query.orderBy("createdAt", "desc").orderBy("position").execute();
}

/** Leaves out a fork that has moved to another project, where the caller may have no access. */
export function readComparison(db: Database, comparisonId: string, projectId: string): Promise<ComparedRow[]> {
  return db
    .selectFrom("comparedChats")
    .innerJoin("chats", "chats.id", "comparedChats.chatId")
    .selectAll("comparedChats")
    .where("comparisonId", "=", comparisonId)
    .where("projectId", "=", projectId)
    .orderBy("position")
    .execute();
}

/** Returns the chats that have a comparison which has not begun. */
export async function readUnfinishedParents(db: Database): Promise<string[]> {
  const rows = await db.selectFrom("comparedChats").select("parentId").distinct().where("turnId", "is", null).execute();
  return rows.map(({ parentId }) => parentId);
}

/** Returns where the parent works, if this worktree was made for a comparison. Null is the project's folder. */
export function findComparedOrigin(db: Database, worktree: string): Promise<{ worktree: string | null } | undefined> {
  return db
    .selectFrom("chats")
    .innerJoin("comparedChats", "comparedChats.chatId", "chats.id")
    .leftJoin("chats as parents", "parents.id", "comparedChats.parentId")
    .select("parents.worktree")
    .where("chats.worktree", "=", worktree)
    .where("turnId", "is not", null)
    .executeTakeFirst();
}
