import { sql } from "kysely";
import type { Database, Tables } from "../schema/tables.ts";
import { countTurns } from "./rows.ts";

// Which chats and projects came from which import.

export async function insertImportedChat(
  db: Database,
  row: Omit<Tables["importedChats"], "importedRewinds">,
): Promise<void> {
  await db
    .insertInto("importedChats")
    .values({ ...row, importedRewinds: 0 })
    .execute();
  await db.deleteFrom("unfinishedChats").where("chatId", "=", row.chatId).execute();
}

export async function findChatOfSource(db: Database, source: string): Promise<string | undefined> {
  return (await db.selectFrom("importedChats").select("chatId").where("source", "=", source).executeTakeFirst())
    ?.chatId;
}

/** Null for a chat that no transcript made. One that an export made stands as its own source. */
export async function readSourceOfChat(db: Database, chatId: string): Promise<string | null> {
  const row = await db.selectFrom("importedChats").select("source").where("chatId", "=", chatId).executeTakeFirst();
  return row && row.source !== chatId ? row.source : null;
}

export async function countImportedTurns(db: Database, chatId: string, added: number): Promise<void> {
  const importedTurns = sql<number>`"importedTurns" + ${added}`;
  await db.updateTable("importedChats").set({ importedTurns }).where("chatId", "=", chatId).execute();
}

/** Whether any turn of the chat was sent here. */
export async function wasContinued(db: Database, chatId: string): Promise<boolean> {
  const row = await db
    .selectFrom("importedChats")
    .select("importedTurns")
    .where("chatId", "=", chatId)
    .executeTakeFirst();
  return (await countTurns(db, chatId)).count > (row?.importedTurns ?? 0);
}

export async function readChatsOfImport(db: Database, importId: string): Promise<string[]> {
  const rows = await db.selectFrom("importedChats").select("chatId").where("importId", "=", importId).execute();
  return rows.map(({ chatId }) => chatId);
}

export async function markUnfinished(db: Database, chatId: string): Promise<void> {
  await db
    .insertInto("unfinishedChats")
    .values({ chatId })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function readUnfinished(db: Database): Promise<string[]> {
  return (await db.selectFrom("unfinishedChats").select("chatId").execute()).map(({ chatId }) => chatId);
}

export async function findProjectOfFolder(db: Database, folder: string): Promise<string | undefined> {
  const row = await db
    .selectFrom("importedProjects")
    .select("projectId")
    .where("folder", "=", folder)
    .executeTakeFirst();
  return row?.projectId;
}

export async function insertImportedProject(db: Database, row: Tables["importedProjects"]): Promise<void> {
  await db.insertInto("importedProjects").values(row).execute();
}

/** The projects that an import made, but for those that have since been given another folder or instructions. */
export async function readUntouchedProjects(db: Database, importId: string): Promise<string[]> {
  const rows = await db
    .selectFrom("importedProjects")
    .innerJoin("projects", "projects.id", "importedProjects.projectId")
    .select(["id", "folder", "path", "instructions"])
    .where("importId", "=", importId)
    .execute();
  const isUntouched = ({ folder, path, instructions }: (typeof rows)[number]): boolean =>
    (folder === "" || folder === path) && JSON.parse(instructions) === "";
  return rows.filter(isUntouched).map(({ id }) => id);
}
