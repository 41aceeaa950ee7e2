import { sql } from "kysely";

import { slicesOf } from "../bulk.ts";
import { readReached, readRelatives } from "../family.ts";
import type { Database, Tables } from "../schema/tables.ts";
import { releaseRequests } from "./requests.ts";
import { insertBranches, type StoredPlace } from "./rows.ts";

// These queries replace the imported entries of a chat. Nothing else ever changes an entry's place.

export type StoredEntry = StoredPlace &
  Pick<Tables["entries"], "parentId" | "runtime" | "nativeId"> & { hasMessage: number };

/** Reads the entries of a chat and of its forks, each after its parent. */
export async function readFamilyEntries(db: Database, chatId: string): Promise<StoredEntry[]> {
  const own = await db.selectFrom("turns").select("id").where("chatId", "=", chatId).execute();
  const turnIds = new Set(own.map(({ id }) => id));
  for (const relative of await readRelatives(db, chatId))
    for (const turnId of (await readReached(db, relative)).values()) turnIds.add(turnId);
  const entries: StoredEntry[][] = [];
  for (const ids of slicesOf([...turnIds])) {
    const query = db.selectFrom("entries").select(["id", "parentId", "depth", "turnId", "runtime", "nativeId"]);
    const hasMessage = sql<number>`case when message is null then 0 else 1 end`.as("hasMessage");
    entries.push(await query.select(hasMessage).where("turnId", "in", ids).execute());
  }
  return entries.flat().sort((a, b) => a.depth - b.depth);
}

interface Replacement {
  chatId: string;
  old: StoredEntry[];
  /** All other entries of the family, each after its parent. */
  others: StoredEntry[];
  /** Stores the new entries, with turns from position 1 on. It tells where what hung on each old entry now belongs. */
  insert(): Promise<{ turns: number; placeOf: Map<string, StoredPlace> }>;
}

/** The caller notes the chat's own branches again, and moves its head. */
export async function replaceEntries(db: Database, { chatId, old, others, insert }: Replacement): Promise<void> {
  const [oldIds, oldTurns] = [new Set(old.map(({ id }) => id)), new Set(old.map(({ turnId }) => turnId))];
  const relatives = await readRelatives(db, chatId);
  const family = [chatId, ...relatives];
  const branches = await db.selectFrom("branches").selectAll().where("chatId", "in", family).execute();
  const left = branches.filter(({ headId }) => oldIds.has(headId));
  for (const branch of left)
    await db
      .deleteFrom("branches")
      .where((row) => row.and(branch))
      .execute();
  await releaseRequests(db, [...oldTurns]);
  for (const ids of slicesOf([...oldIds])) await db.deleteFrom("entries").where("id", "in", ids).execute();
  // Positions are unique, so the earlier turns stand aside until the new ones are counted.
  const turnsOfChat = db.updateTable("turns").where("chatId", "=", chatId);
  await turnsOfChat.set({ position: sql`-position` }).execute();

  const { turns, placeOf } = await insert();
  for (const entry of others) {
    const parent = placeOf.get(entry.parentId ?? "");
    if (!parent) continue;
    const { id } = entry;
    const place = { depth: parent.depth + 1, turnId: oldTurns.has(entry.turnId) ? parent.turnId : entry.turnId };
    placeOf.set(id, { id, ...place });
    if (parent.id === entry.parentId && place.depth === entry.depth && place.turnId === entry.turnId) continue;
    await db
      .updateTable("entries")
      .set({ parentId: parent.id, ...place })
      .where("id", "=", id)
      .execute();
    const turn = db.updateTable("turns").set({ baseId: parent.id }).where("id", "=", entry.turnId);
    if (parent.id !== entry.parentId) await turn.where("baseId", "=", entry.parentId).execute();
  }
  for (const ids of slicesOf([...oldTurns])) {
    // A chat that came by way of an export has rows for its prompts.
    await db.deleteFrom("prompts").where("turnId", "in", ids).execute();
    await db.deleteFrom("turns").where("id", "in", ids).execute();
  }
  await turnsOfChat
    .set({ position: sql`${sql.lit(turns)} - position` })
    .where("position", "<", 0)
    .execute();

  for (const id of relatives) {
    const { headId } = await db.selectFrom("chats").select("headId").where("id", "=", id).executeTakeFirstOrThrow();
    const head = placeOf.get(headId ?? "");
    if (head && head.id !== headId)
      await db.updateTable("chats").set({ headId: head.id }).where("id", "=", id).execute();
    await insertBranches(
      db,
      id,
      left.flatMap((branch) => (branch.chatId === id ? branch.headId : [])),
    );
  }
}
