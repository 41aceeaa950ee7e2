import type { BoundSession } from "../chat/binding.ts";
import type { Database } from "./schema.ts";

/** A binding names only a chat's present session. This remembers every one, so that erasing the chat finds their files. */
export async function rememberSession(
  db: Database,
  chatId: string,
  runtime: string,
  bound: BoundSession,
): Promise<void> {
  await db
    .insertInto("sessions")
    .values({ id: bound.sessionId, chatId, runtime, session: JSON.stringify(bound) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** For one that has left no files. */
export async function deleteSession(db: Database, id: string): Promise<void> {
  await db.deleteFrom("sessions").where("id", "=", id).execute();
}

export async function readSessions(db: Database, chatId: string): Promise<{ runtime: string; bound: BoundSession }[]> {
  const rows = await db.selectFrom("sessions").select(["runtime", "session"]).where("chatId", "=", chatId).execute();
  return rows.map(({ runtime, session }) => ({ runtime, bound: JSON.parse(session) }));
}
