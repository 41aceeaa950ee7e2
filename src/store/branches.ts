import { reaches } from "./entries.ts";
import type { Database } from "./schema/tables.ts";

/** The heads that a chat has left behind. */
export async function readAbandonedHeads(db: Database, chatId: string): Promise<string[]> {
  const rows = await db.selectFrom("branches").select("headId").where("chatId", "=", chatId).execute();
  return rows.map(({ headId }) => headId);
}

export async function anyReaches(db: Database, heads: readonly (string | null)[], entryId: string): Promise<boolean> {
  for (const head of heads) if (head !== null && (await reaches(db, head, entryId))) return true;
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
