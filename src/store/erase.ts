import { setImmediate as nextTick } from "node:timers/promises";
import { sql } from "kysely";
import { readReached, readRelatives } from "./family.ts";
import { readPrompts } from "./prompts.ts";
import type { Database } from "./schema.ts";
import { rewriteSomeOfIndex } from "./search-index.ts";
import type { Store } from "./store.ts";

/** Erases a chat with its entries, turns and files, but for those that another chat still reaches. */
export async function eraseChat(db: Database, chatId: string): Promise<void> {
  const doomed = await readReached(db, chatId);
  const turnIds = new Set([...doomed.values(), ...(await readTurnIds(db, chatId))]);
  const spared = new Set<string>();
  for (const relative of await readRelatives(db, chatId)) {
    for (const entryId of (await readReached(db, relative)).keys()) spared.add(entryId);
  }

  const { forkedFrom } = await db
    .selectFrom("chats")
    .select("forkedFrom")
    .where("id", "=", chatId)
    .executeTakeFirstOrThrow();
  if (forkedFrom !== null) await db.updateTable("chats").set({ forkedFrom }).where("forkedFrom", "=", chatId).execute();
  for (const table of ["approvals", "events", "bindings", "leases", "branches"] as const) {
    await db.deleteFrom(table).where("chatId", "=", chatId).execute();
  }
  await db.deleteFrom("chats").where("id", "=", chatId).execute();
  await eraseTurns(db, turnIds, spared);
}

/** Erases what was written for a chat that never came to exist. */
export async function eraseUnfinishedChat(db: Database, chatId: string): Promise<void> {
  await eraseTurns(db, await readTurnIds(db, chatId), new Set());
  await db.deleteFrom("unfinishedChats").where("chatId", "=", chatId).execute();
}

async function readTurnIds(db: Database, chatId: string): Promise<string[]> {
  const rows = await db.selectFrom("turns").select("id").where("chatId", "=", chatId).execute();
  return rows.map(({ id }) => id);
}

async function eraseTurns(db: Database, ids: Iterable<string>, spared: ReadonlySet<string>): Promise<void> {
  const hashes = new Set<string>();
  for (const turnId of ids) {
    const entries = await db.selectFrom("entries").select("id").where("turnId", "=", turnId).orderBy("depth").execute();
    const lastEntryId = entries.findLast(({ id }) => spared.has(id))?.id;
    const doomed = entries.filter(({ id }) => !spared.has(id));
    if (lastEntryId !== undefined && doomed.length === 0) continue;
    for (const hash of await readFilesOfTurn(db, turnId)) hashes.add(hash);
    if (lastEntryId === undefined) {
      for (const table of ["entries", "prompts"] as const)
        await db.deleteFrom(table).where("turnId", "=", turnId).execute();
      await db.deleteFrom("turns").where("id", "=", turnId).execute();
      continue;
    }
    // A fork left in the middle of this turn, and keeps its start.
    for (const { id } of doomed) {
      for (const table of ["entries", "prompts"] as const) await db.deleteFrom(table).where("id", "=", id).execute();
    }
    await db.updateTable("turns").set({ lastEntryId, reply: null, drafts: null }).where("id", "=", turnId).execute();
  }
  for (const hash of hashes) await eraseFileIfUnused(db, hash);
}

async function readFilesOfTurn(db: Database, turnId: string): Promise<string[]> {
  const ofEntries = await db
    .selectFrom("entries")
    .innerJoin("entryFiles", "entryFiles.entryId", "entries.id")
    .select("hash")
    .where("turnId", "=", turnId)
    .execute();
  // A prompt that was cancelled in the queue has files and no entry.
  const ofPrompts = (await readPrompts(db, turnId)).flatMap(({ files }) => files);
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
  for (let isFirst = true; await store.write(({ db }) => rewriteSomeOfIndex(db, isFirst)); isFirst = false) {
    await nextTick();
  }
  await sql`pragma wal_checkpoint(truncate)`.execute(store.db);
}
