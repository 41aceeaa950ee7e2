import type { Updateable } from "kysely";
import { compiledOnce } from "../compiled.ts";
import { readWholeEntry } from "../entries.ts";
import type { Database, Tables } from "../schema/tables.ts";

// These queries record how far each server has followed the files on its disk.

export type FollowedFile = Tables["followedFiles"];

/** Returns the import that follows the usual folders. Following is on for as long as there is one. */
export async function findFollowingImport(db: Database): Promise<string | undefined> {
  return (await db.selectFrom("imports").select("id").where("status", "=", "following").executeTakeFirst())?.id;
}

function filesOf(db: Database, serverId: string) {
  return db.selectFrom("followedFiles").where("serverId", "=", serverId);
}

export async function readStamps(db: Database, serverId: string): Promise<Map<string, string>> {
  const rows = await filesOf(db, serverId).select(["file", "stamp"]).execute();
  return new Map(rows.map(({ file, stamp }) => [file, stamp]));
}

const selectFile = compiledOnce((db, serverId: string, file: string) =>
  filesOf(db, serverId).selectAll().where("file", "=", file),
);

export async function findFollowedFile(
  db: Database,
  serverId: string,
  file: string,
): Promise<FollowedFile | undefined> {
  return (await selectFile(db, serverId, file))[0];
}

export function readFollowedFiles(
  db: Database,
  serverId: string,
  column: "chatId" | "sessionId" | "parentId",
  value: string,
): Promise<FollowedFile[]> {
  return filesOf(db, serverId).selectAll().where(column, "=", value).execute();
}

export function readFaults(db: Database, serverId: string, limit: number): Promise<{ file: string; reason: string }[]> {
  const query = filesOf(db, serverId).select(["file", "fault as reason"]).where("fault", "is not", null);
  return query.$narrowType<{ reason: string }>().orderBy("file").limit(limit).execute();
}

/** A column that is left out keeps its value. */
export async function saveFollowedFile(
  db: Database,
  row: Pick<FollowedFile, "serverId" | "file" | "path" | "stamp"> & Partial<FollowedFile>,
): Promise<void> {
  const changes = { fault: null, ...row };
  await db
    .insertInto("followedFiles")
    .values(changes)
    .onConflict((conflict) => conflict.columns(["serverId", "file"]).doUpdateSet(changes))
    .execute();
}

export async function forgetFollowedPath(db: Database, serverId: string, path: string): Promise<void> {
  await db
    .deleteFrom("followedFiles")
    .where((row) => row.and({ serverId, file: path }))
    .execute();
}

/** Lets a later import pass the file over unread. One without a stamp lacks its start, and has to be read again. */
export async function restampOutcome(db: Database, importId: string, file: string, stamp: string): Promise<void> {
  await db
    .updateTable("importFiles")
    .set({ stamp })
    .where((row) => row.and({ importId, file }))
    .where("stamp", "<>", "")
    .execute();
}

/** Returns whether the file was ever read into a chat, which may be gone by now. */
export async function hadChat(db: Database, file: string): Promise<boolean> {
  const query = db.selectFrom("importFiles").select("file").where("file", "=", file).where("chatId", "is not", null);
  return (await query.limit(1).execute()).length > 0;
}

export async function isErasedSource(db: Database, source: string): Promise<boolean> {
  return (await db.selectFrom("erasedSources").select("source").where("source", "=", source).execute()).length > 0;
}

/** Gives a chat's records of one program, without those of subagents. It gives none unless there are `count` of them. */
export async function readStoredRecords(
  db: Database,
  chatId: string,
  runtime: string,
  count: number,
): Promise<AsyncIterable<string> | undefined> {
  const rows = await db
    .selectFrom("turns")
    .innerJoin("entries", "entries.turnId", "turns.id")
    .select("entries.id")
    .where("chatId", "=", chatId)
    .where("runtime", "=", runtime)
    .where("nativePath", "is", null)
    .orderBy("depth")
    .execute();
  async function* records(): AsyncGenerator<string> {
    for (const { id } of rows) yield (await readWholeEntry(db, id)).native?.json ?? "";
  }
  return rows.length === count ? records() : undefined;
}

export async function saveFollowedChat(
  db: Database,
  chatId: string,
  program: string,
  changes: Updateable<Tables["followedChats"]>,
): Promise<void> {
  await db
    .insertInto("followedChats")
    .values({ diverged: 0, ...changes, chatId, program })
    .onConflict((conflict) => conflict.column("chatId").doUpdateSet({ ...changes, program }))
    .execute();
}

/** Lists the chats that are marked as running in a terminal, the first to go quiet first. */
export function readRunningChats(db: Database): Promise<{ chatId: string; program: string; quietAt: string }[]> {
  const query = db
    .selectFrom("followedChats")
    .select(["chatId", "program", "quietAt"])
    .where("quietAt", "is not", null);
  return query.$narrowType<{ quietAt: string }>().orderBy("quietAt").execute();
}
