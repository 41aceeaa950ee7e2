import { setImmediate as nextTick } from "node:timers/promises";
import { sql } from "kysely";
import { limits } from "../chat/limits.ts";
import type { Prompt } from "../chat/turn.ts";
import { readReached, readRelatives } from "./family.ts";
import { readFilesOfEntry } from "./files.ts";
import { releaseRequests } from "./history/requests.ts";
import { isPostgres } from "./postgres/sql.ts";
import type { Database } from "./schema/tables.ts";
import { searchIndexOf } from "./search-index.ts";
import type { Store } from "./store.ts";

/** Erases a chat with its entries, turns and files, but for those that another chat still reaches. */
export async function eraseChat(db: Database, chatId: string): Promise<void> {
  const doomed = await readReached(db, chatId);
  const sharedTurns = new Set<string>();
  for (const relative of await readRelatives(db, chatId)) {
    for (const [entryId, turnId] of await readReached(db, relative)) {
      doomed.delete(entryId);
      sharedTurns.add(turnId);
    }
  }
  const turnIds = [...new Set([...doomed.values(), ...(await readTurnIds(db, chatId))])];

  const { forkedFrom } = await db
    .selectFrom("chats")
    .select("forkedFrom")
    .where("id", "=", chatId)
    .executeTakeFirstOrThrow();
  if (forkedFrom !== null) await db.updateTable("chats").set({ forkedFrom }).where("forkedFrom", "=", chatId).execute();
  for (const table of ["approvals", "events", "bindings", "sessions", "leases", "branches"] as const) {
    await db.deleteFrom(table).where("chatId", "=", chatId).execute();
  }
  await db
    .insertInto("erasedSources")
    .columns(["source"])
    .expression(db.selectFrom("importedChats").select("source").where("chatId", "=", chatId))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  await db.deleteFrom("chats").where("id", "=", chatId).execute();
  for (const [entryId, turnId] of doomed) if (sharedTurns.has(turnId)) await eraseFromSharedTurn(db, entryId, turnId);
  await eraseTurns(
    db,
    turnIds.filter((id) => !sharedTurns.has(id)),
  );
}

/** Erases what was written for a chat that never came to exist. */
export async function eraseUnfinishedChat(db: Database, chatId: string): Promise<void> {
  await eraseTurns(db, await readTurnIds(db, chatId));
  await db.deleteFrom("unfinishedChats").where("chatId", "=", chatId).execute();
}

async function readTurnIds(db: Database, chatId: string): Promise<string[]> {
  const rows = await db.selectFrom("turns").select("id").where("chatId", "=", chatId).execute();
  return rows.map(({ id }) => id);
}

async function eraseTurns(db: Database, turnIds: readonly string[]): Promise<void> {
  const hashes = new Set<string>();
  await releaseRequests(db, turnIds);
  for (let at = 0; at < turnIds.length; at += limits.sliceRows) {
    const ids = turnIds.slice(at, at + limits.sliceRows);
    for (const hash of await readFilesOfTurns(db, ids)) hashes.add(hash);
    await db.deleteFrom("entries").where("turnId", "in", ids).execute();
    await db.deleteFrom("prompts").where("turnId", "in", ids).execute();
    await db.deleteFrom("turns").where("id", "in", ids).execute();
  }
  for (const hash of hashes) await eraseFileIfUnused(db, hash);
}

/** A fork left in the middle of this turn. It keeps the start, and the turn now ends there. */
async function eraseFromSharedTurn(db: Database, entryId: string, turnId: string): Promise<void> {
  const hashes = await readFilesOfEntry(db, entryId);
  await db.deleteFrom("entries").where("id", "=", entryId).execute();
  await db.deleteFrom("prompts").where("id", "=", entryId).execute();
  const lastEntryId = db
    .selectFrom("entries")
    .select("id")
    .where("turnId", "=", turnId)
    .orderBy("depth", "desc")
    .limit(1);
  await db.updateTable("turns").set({ lastEntryId, reply: null, drafts: null }).where("id", "=", turnId).execute();
  for (const hash of hashes) await eraseFileIfUnused(db, hash);
}

async function readFilesOfTurns(db: Database, turnIds: string[]): Promise<string[]> {
  const ofEntries = await db
    .selectFrom("entries")
    .innerJoin("entryFiles", "entryFiles.entryId", "entries.id")
    .select("hash")
    .where("turnId", "in", turnIds)
    .execute();
  // A prompt that was cancelled in the queue has files and no entry.
  const prompts = await db.selectFrom("prompts").select("content").where("turnId", "in", turnIds).execute();
  const ofPrompts = prompts.flatMap(({ content }): Prompt["files"] => JSON.parse(content).files);
  return [...ofEntries, ...ofPrompts].map(({ hash }) => hash);
}

async function eraseFileIfUnused(db: Database, hash: string): Promise<void> {
  const inEntry = db.selectFrom("entryFiles").select("hash").where("hash", "=", hash);
  const inOpenTurn = db
    .selectFrom("turns")
    .innerJoin("prompts", "prompts.turnId", "turns.id")
    .select("turns.id")
    .where("status", "in", ["queued", "running"])
    .where("prompts.content", "like", `%"${hash}"%`);
  await db
    .deleteFrom("files")
    .where("hash", "=", hash)
    .where(({ not, exists, and }) => and([not(exists(inEntry)), not(exists(inOpenTurn))]))
    .execute();
}

/** Takes erased text off the disk: out of the search index, piece by piece, and then out of the write-ahead log. */
export async function purgeErased(store: Store): Promise<void> {
  for (
    let isFirst = true;
    await store.write(({ db }) => searchIndexOf(db).rewriteSome(db, isFirst), { installation: true });
    isFirst = false
  ) {
    await nextTick();
  }
  if (!isPostgres(store.db)) await sql`pragma wal_checkpoint(truncate)`.execute(store.db);
}
