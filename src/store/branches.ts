import { outlinesFrom } from "./branch-reader.ts";
import type { Database } from "./schema/tables.ts";

/** Returns the heads that a chat has left behind. */
export async function readAbandonedHeads(db: Database, chatId: string): Promise<string[]> {
  const rows = await db.selectFrom("branches").select("headId").where("chatId", "=", chatId).execute();
  return rows.map(({ headId }) => headId);
}

/**
 * Returns whether an entry is one of the heads, or an ancestor of one. It walks no further than the distance between
 * them.
 */
export async function anyReaches(db: Database, heads: readonly (string | null)[], entryId: string): Promise<boolean> {
  const sought = await db.selectFrom("entries").select("depth").where("id", "=", entryId).executeTakeFirst();
  if (!sought) return false;
  for (const head of heads) {
    for await (const page of outlinesFrom(db, head)) {
      const level = page.find(({ depth }) => depth <= sought.depth);
      if (level?.id === entryId) return true;
      if (level) break;
    }
  }
  return false;
}

/** Moves a chat's head, and remembers the old one unless another branch still leads through it. */
export async function moveHead(db: Database, chatId: string, from: string | null, to: string | null): Promise<void> {
  const abandoned = await readAbandonedHeads(db, chatId);
  if (from !== null && !(await anyReaches(db, [to, ...abandoned], from))) {
    await db.insertInto("branches").values({ chatId, headId: from }).execute();
  }
  await db.deleteFrom("branches").where("chatId", "=", chatId).where("headId", "=", to).execute();
  await db.updateTable("chats").set({ headId: to }).where("id", "=", chatId).execute();
}
