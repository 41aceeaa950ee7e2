import { limits } from "../../chat/limits.ts";
import type { Database } from "../schema/tables.ts";

/** Replaces the list of chats in which a client holds a draft. Chats that do not exist are left out. */
export async function saveDrafts(db: Database, clientId: string, chatIds: readonly string[]): Promise<void> {
  await db.deleteFrom("chatDrafts").where("clientId", "=", clientId).execute();
  const distinct = [...new Set(chatIds)];
  for (let at = 0; at < distinct.length; at += limits.sliceRows) {
    const ids = distinct.slice(at, at + limits.sliceRows);
    const chats = await db.selectFrom("chats").select("id").where("id", "in", ids).execute();
    const rows = chats.map(({ id }) => ({ chatId: id, clientId }));
    if (rows.length > 0) await db.insertInto("chatDrafts").values(rows).execute();
  }
}

export async function hasDraft(db: Database, chatId: string): Promise<boolean> {
  return (await db.selectFrom("chatDrafts").select("chatId").where("chatId", "=", chatId).execute()).length > 0;
}
