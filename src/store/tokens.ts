import type { Token } from "../chat/token.ts";
import { type Database, now, parseOrNull, type Tables } from "./schema/tables.ts";

function fromRow({ hash, readOnly, projectIds, ...row }: Tables["tokens"]): Token {
  return { ...row, readOnly: Boolean(readOnly), projectIds: parseOrNull<string[]>(projectIds) };
}

export async function insertToken(
  db: Database,
  { readOnly, projectIds, ...token }: Token,
  hash: string,
): Promise<void> {
  const row = { ...token, hash, readOnly: Number(readOnly), projectIds: projectIds && JSON.stringify(projectIds) };
  await db.insertInto("tokens").values(row).execute();
}

/** The oldest comes first. */
export async function readTokens(db: Database): Promise<Token[]> {
  return (await db.selectFrom("tokens").selectAll().orderBy("createdAt").orderBy("id").execute()).map(fromRow);
}

export async function findToken(db: Database, hash: string): Promise<Token | undefined> {
  const row = await db.selectFrom("tokens").selectAll().where("hash", "=", hash).executeTakeFirst();
  return row && fromRow(row);
}

export async function noteTokenUse(db: Database, id: string): Promise<void> {
  await db.updateTable("tokens").set({ usedAt: now() }).where("id", "=", id).execute();
}

/** Returns false if there was none. */
export async function deleteToken(db: Database, id: string): Promise<boolean> {
  return (await db.deleteFrom("tokens").where("id", "=", id).executeTakeFirst()).numDeletedRows > 0;
}

/** Returns whether a message in one of these projects holds the file. */
export async function isFileInProjects(db: Database, hash: string, projectIds: string[]): Promise<boolean> {
  const use = await db
    .selectFrom("entryFiles")
    .innerJoin("entries", "entries.id", "entryFiles.entryId")
    .innerJoin("turns", "turns.id", "entries.turnId")
    .innerJoin("chats", "chats.id", "turns.chatId")
    .select("chats.id")
    .where("hash", "=", hash)
    .where("projectId", "in", projectIds)
    .limit(1)
    .executeTakeFirst();
  return use !== undefined;
}

export async function insertUpload(db: Database, tokenId: string, hash: string): Promise<void> {
  await db
    .insertInto("tokenUploads")
    .values({ tokenId, hash })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function hasUploaded(db: Database, tokenId: string, hash: string): Promise<boolean> {
  const query = db.selectFrom("tokenUploads").select("hash").where("tokenId", "=", tokenId).where("hash", "=", hash);
  return (await query.executeTakeFirst()) !== undefined;
}
