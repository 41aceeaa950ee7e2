import type { SelectQueryBuilder } from "kysely";
import { compiledOnce, compiledPerColumns } from "../compiled.ts";
import type { Database, Tables } from "../schema/tables.ts";
import { countTurns } from "./rows.ts";

// These queries record which chats and projects came from which import.

const insertChat = compiledPerColumns((db, row: Tables["importedChats"]) => db.insertInto("importedChats").values(row));
const markFinished = compiledOnce((db, chatId: string) =>
  db.deleteFrom("unfinishedChats").where("chatId", "=", chatId),
);

export async function insertImportedChat(
  db: Database,
  row: Omit<Tables["importedChats"], "importedRewinds" | "readerVersion" | "title"> & { readerVersion?: number },
): Promise<void> {
  await insertChat(db, { readerVersion: 0, ...row, importedRewinds: 0, title: null });
  await markFinished(db, row.chatId);
}

export function readImportedChat(db: Database, chatId: string): Promise<Tables["importedChats"] | undefined> {
  return db.selectFrom("importedChats").selectAll().where("chatId", "=", chatId).executeTakeFirst();
}

export async function updateImportedChat(
  db: Database,
  chatId: string,
  changes: Partial<Pick<Tables["importedChats"], "readerVersion" | "title">>,
): Promise<void> {
  await db.updateTable("importedChats").set(changes).where("chatId", "=", chatId).execute();
}

const selectOfSource = compiledOnce((db, source: string) =>
  db.selectFrom("importedChats").select("chatId").where("source", "=", source),
);

export async function findChatOfSource(db: Database, source: string): Promise<string | undefined> {
  return (await selectOfSource(db, source))[0]?.chatId;
}

/** Returns null for a chat that no transcript made. One that an export made stands as its own source. */
export async function readSourceOfChat(db: Database, chatId: string): Promise<string | null> {
  const row = await db.selectFrom("importedChats").select("source").where("chatId", "=", chatId).executeTakeFirst();
  return row && row.source !== chatId ? row.source : null;
}

export async function countImported(
  db: Database,
  chatId: string,
  column: "importedTurns" | "importedRewinds",
  added: number,
): Promise<void> {
  await db
    .updateTable("importedChats")
    .set((row) => ({ [column]: row(column, "+", added) }))
    .where("chatId", "=", chatId)
    .execute();
}

/** Returns whether any turn of the chat was sent here. */
export async function wasContinued(db: Database, chatId: string): Promise<boolean> {
  const imported = await countImportedTurns(db, chatId);
  return (await countTurns(db, chatId)).count > imported;
}

/** Returns whether a turn that was sent here is in the log. A cancelled one and a command's receipt are not. */
export async function hasOwnTurn(db: Database, chatId: string): Promise<boolean> {
  const { count } = await startedTurns(db, chatId)
    .select(({ fn }) => fn.countAll().as("count"))
    .executeTakeFirstOrThrow();
  return Number(count) > (await countImportedTurns(db, chatId));
}

async function countImportedTurns(db: Database, chatId: string): Promise<number> {
  const query = db.selectFrom("importedChats").select("importedTurns").where("chatId", "=", chatId);
  return (await query.executeTakeFirst())?.importedTurns ?? 0;
}

/** Returns whether the head is at the end of the chat's newest turn, on whichever branch that is. */
export async function isAtNewestTurn(db: Database, { id, headId }: Tables["chats"]): Promise<boolean> {
  const turns = startedTurns(db, id).select("lastEntryId").orderBy("createdAt", "desc").orderBy("position", "desc");
  return (await turns.limit(1).executeTakeFirst())?.lastEntryId === headId;
}

function startedTurns(db: Database, chatId: string): SelectQueryBuilder<Tables, "turns", object> {
  return db.selectFrom("turns").where("chatId", "=", chatId).where("startedAt", "is not", null);
}

/** Returns whether an imported chat's head was moved by anything but an import. */
export async function wasRewound(db: Database, chatId: string): Promise<boolean> {
  const rewinds = await db
    .selectFrom("events")
    .innerJoin("importedChats", "importedChats.chatId", "events.chatId")
    .select("importedRewinds")
    .where("events.chatId", "=", chatId)
    .where("event", "=", JSON.stringify({ type: "rewound" }))
    .execute();
  return rewinds.length > (rewinds[0]?.importedRewinds ?? 0);
}

/** Returns whether the chat has a fork that was made here. */
export async function wasForked(db: Database, chatId: string): Promise<boolean> {
  const forks = await db
    .selectFrom("chats")
    .leftJoin("importedChats", "importedChats.chatId", "chats.id")
    .select("importId")
    .where("forkedFrom", "=", chatId)
    .execute();
  return forks.some(({ importId }) => importId === null);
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

export type ImportedProject = Tables["importedProjects"];

export async function insertImportedProject(db: Database, row: Omit<ImportedProject, "keptReason">): Promise<void> {
  await db
    .insertInto("importedProjects")
    .values({ ...row, keptReason: null })
    .execute();
}

export function readProjectsOfImport(db: Database, importId: string): Promise<ImportedProject[]> {
  return db.selectFrom("importedProjects").selectAll().where("importId", "=", importId).execute();
}

export async function noteKeptProject(db: Database, projectId: string, keptReason: string): Promise<void> {
  await db.updateTable("importedProjects").set({ keptReason }).where("projectId", "=", projectId).execute();
}

export async function hasRowsOfProject(
  db: Database,
  table: "triggers" | "curators" | "selfDriving",
  projectId: string,
): Promise<boolean> {
  return (await db.selectFrom(table).select("projectId").where("projectId", "=", projectId).execute()).length > 0;
}

/** Returns whether a limited token names the project. */
export async function isInToken(db: Database, projectId: string): Promise<boolean> {
  return (
    (await db.selectFrom("tokens").select("id").where("projectIds", "like", `%"${projectId}"%`).execute()).length > 0
  );
}
