import { sql } from "kysely";
import { digest } from "../base/digest.ts";
import { limits } from "../chat/limits.ts";
import type { Database, Tables } from "./schema/tables.ts";

export type ConversationRow = Tables["conversations"];
export type HostMessageRow = Omit<Tables["hostMessages"], "chatId">;

export function findConversation(db: Database, key: string): Promise<ConversationRow | undefined> {
  return db.selectFrom("conversations").selectAll().where("key", "=", key).executeTakeFirst();
}

export function saveConversation(
  db: Database,
  key: string,
  changes: Partial<Omit<ConversationRow, "key">>,
): Promise<ConversationRow> {
  return db
    .insertInto("conversations")
    .values({ key, isCutShort: 0, ...changes })
    .onConflict((conflict) => conflict.column("key").doUpdateSet(changes))
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** Returns one of a chat's host messages or all, by digest. An entry that has been erased counts as unknown. */
export async function readHostMessages(
  db: Database,
  chatId: string,
  digest?: string,
): Promise<Map<string, HostMessageRow>> {
  const all = db
    .selectFrom("hostMessages")
    .leftJoin("entries", "entries.id", "hostMessages.entryId")
    .select(["digest", "parent", "role", "entries.id as entryId"])
    .where("hostMessages.chatId", "=", chatId);
  const rows = await (digest === undefined ? all : all.where("digest", "=", digest)).execute();
  return new Map(rows.map((row) => [row.digest, row]));
}

/** A message that comes again takes its new entry, and keeps the old one if it has none. */
export async function saveHostMessages(db: Database, chatId: string, rows: readonly HostMessageRow[]): Promise<void> {
  const entryId = sql<string>`coalesce(excluded."entryId", "hostMessages"."entryId")`;
  for (let at = 0; at < rows.length; at += limits.sliceRows) {
    const slice = rows.slice(at, at + limits.sliceRows);
    await db
      .insertInto("hostMessages")
      .values(slice.map(({ digest, parent, role, entryId }) => ({ chatId, digest, parent, role, entryId })))
      .onConflict((conflict) => conflict.columns(["chatId", "digest"]).doUpdateSet({ entryId }))
      .execute();
  }
}

export function findHostReply(
  db: Database,
  chatId: string,
  idempotencyKey: string,
): Promise<Tables["hostReplies"] | undefined> {
  const ofChat = db.selectFrom("hostReplies").selectAll().where("chatId", "=", chatId);
  return ofChat.where("idempotencyKey", "=", idempotencyKey).executeTakeFirst();
}

export async function insertHostReply(db: Database, row: Tables["hostReplies"]): Promise<void> {
  await db.insertInto("hostReplies").values(row).execute();
}

export async function isHostedChat(db: Database, chatId: string): Promise<boolean> {
  return (await db.selectFrom("conversations").select("key").where("chatId", "=", chatId).execute()).length > 0;
}

export async function findChatOfPiSession(db: Database, sessionId: string): Promise<string | undefined> {
  const query = db.selectFrom("piSessions").select("chatId").where("session", "=", digest(sessionId));
  return (await query.executeTakeFirst())?.chatId;
}

/** Returns false, and changes nothing, if the session has a chat other than `replacedId`. */
export async function linkPiSession(
  db: Database,
  sessionId: string,
  chatId: string,
  replacedId = "",
): Promise<boolean> {
  const linked = await db
    .insertInto("piSessions")
    .values({ session: digest(sessionId), chatId })
    .onConflict((conflict) =>
      conflict.column("session").doUpdateSet({ chatId }).where("piSessions.chatId", "=", replacedId),
    )
    .returning("chatId")
    .execute();
  return linked.length > 0;
}
