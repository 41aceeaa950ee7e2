import type { WakeUp } from "../../chat/self-driving.ts";
import type { Database, Tables } from "../schema/tables.ts";

export type StoredWakeUp = WakeUp & { errandId: string };

function fromRow(row: Tables["wakeUps"]): StoredWakeUp {
  return { ...row, text: JSON.parse(row.text) };
}

export async function insertWakeUp(db: Database, wakeUp: StoredWakeUp): Promise<void> {
  await db
    .insertInto("wakeUps")
    .values({ ...wakeUp, text: JSON.stringify(wakeUp.text) })
    .execute();
}

export async function readWakeUps(db: Database, chatId: string): Promise<WakeUp[]> {
  const rows = await db.selectFrom("wakeUps").selectAll().where("chatId", "=", chatId).orderBy("dueAt").execute();
  return rows.map(fromRow).map(({ errandId, ...wakeUp }) => wakeUp);
}

export async function readNextWakeUp(db: Database): Promise<StoredWakeUp | undefined> {
  const row = await db.selectFrom("wakeUps").selectAll().orderBy("dueAt").limit(1).executeTakeFirst();
  return row && fromRow(row);
}

/** Removes one of a chat's wake-ups, or all. Gives how many there were. */
export async function deleteWakeUps(db: Database, which: { chatId: string; id?: string }): Promise<number> {
  const query = db.deleteFrom("wakeUps").where("chatId", "=", which.chatId);
  const { numDeletedRows } = await (which.id === undefined
    ? query
    : query.where("id", "=", which.id)
  ).executeTakeFirst();
  return Number(numDeletedRows);
}
