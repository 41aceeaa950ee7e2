import type { BoundSession } from "../chat/binding.ts";
import { decodeSession, encodeSession } from "./bindings.ts";
import type { Database } from "./schema/tables.ts";

/** A binding names only a chat's present session. This remembers every one, so that erasing the chat finds their files. */
export async function rememberSession(
  db: Database,
  chatId: string,
  runtime: string,
  bound: BoundSession,
): Promise<void> {
  await db
    .insertInto("sessions")
    .values({ id: bound.sessionId, chatId, runtime, session: encodeSession(bound) })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** This is for a session that has left no files. */
export async function deleteSession(db: Database, id: string): Promise<void> {
  await db.deleteFrom("sessions").where("id", "=", id).execute();
}

/** Returns a page of the sessions of all chats that have been idle since a time, in the order of their ids. */
export async function readSessionsAfter(
  db: Database,
  afterId: string,
  idleSince: string,
  limit: number,
): Promise<{ chatId: string; runtime: string; bound: BoundSession }[]> {
  const rows = await db
    .selectFrom("sessions")
    .innerJoin("chats", "chats.id", "sessions.chatId")
    .select(["chatId", "runtime", "session"])
    .where("sessions.id", ">", afterId)
    .where("chats.updatedAt", "<=", idleSince)
    .orderBy("sessions.id")
    .limit(limit)
    .execute();
  return rows.map(({ session, ...row }) => ({ ...row, bound: decodeSession(session) }));
}

export async function readSessions(db: Database, chatId: string): Promise<{ runtime: string; bound: BoundSession }[]> {
  const rows = await db.selectFrom("sessions").select(["runtime", "session"]).where("chatId", "=", chatId).execute();
  return rows.map(({ runtime, session }) => ({ runtime, bound: decodeSession(session) }));
}

/** Records a chat's sessions for the other servers that ran them, before the chat is erased. */
export async function leaveForOtherServers(db: Database, chatId: string, serverId: string): Promise<void> {
  for (const { runtime, bound } of await readSessions(db, chatId)) {
    if (bound.server === serverId) continue;
    const leftover = { id: bound.sessionId, serverId: bound.server, runtime, session: encodeSession(bound) };
    await db.insertInto("leftovers").values(leftover).execute();
  }
}

export async function readLeftovers(
  db: Database,
  serverId: string,
): Promise<{ runtime: string; bound: BoundSession }[]> {
  const rows = await db.selectFrom("leftovers").selectAll().where("serverId", "=", serverId).execute();
  return rows.map(({ runtime, session }) => ({ runtime, bound: decodeSession(session) }));
}

export async function deleteLeftover(db: Database, sessionId: string): Promise<void> {
  await db.deleteFrom("leftovers").where("id", "=", sessionId).execute();
}
