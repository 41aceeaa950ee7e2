import { type RawBuilder, sql } from "kysely";
import type { Database } from "./schema/tables.ts";

// Only forks share entries, so a chat's family is all that it can share them with. The first of a family may have been
// erased: its forks still name it, and so stay together.

/** Returns the id of the chat from which all of this one's family descends. */
export async function readFamilyRoot(db: Database, chatId: string): Promise<string> {
  const seen = new Set<string>();
  let id = chatId;
  while (!seen.has(id)) {
    seen.add(id);
    const chat = await db.selectFrom("chats").select("forkedFrom").where("id", "=", id).executeTakeFirst();
    id = chat?.forkedFrom ?? id;
  }
  return id;
}

/** Returns the other chats of its family, oldest first. */
export async function readRelatives(db: Database, chatId: string): Promise<string[]> {
  const founder = await readFamilyRoot(db, chatId);
  const { rows } = await sql<{ id: string }>`with recursive family(id) as (
      select id from chats where id = ${founder} or "forkedFrom" = ${founder}
      union select chats.id from family join chats on chats."forkedFrom" = family.id
    ) select chats.id from family cross join chats where chats.id = family.id and chats.id <> ${chatId}
    order by chats."createdAt"`.execute(db);
  return rows.map(({ id }) => id);
}

/** Returns every entry that a chat reaches, on any of its branches, as the table `reached`. */
function reachedBy(chatId: string): RawBuilder<unknown> {
  return sql`with recursive reached(id) as (
    select id from (
      select "headId" as id from chats where id = ${chatId} union select "headId" from branches where "chatId" = ${chatId}
    ) as heads
    union select entries."parentId" from reached join entries on entries.id = reached.id
  )`;
}

/** Returns the turn of every entry that a chat reaches, by the entry's id. Each entry comes after its parent. */
export async function readReached(db: Database, chatId: string): Promise<Map<string, string>> {
  const { rows } = await sql<{ id: string; turnId: string }>`${reachedBy(chatId)}
    select entries.id, "turnId" from reached cross join entries where entries.id = reached.id
    order by depth, entries.id`.execute(db);
  return new Map(rows.map(({ id, turnId }) => [id, turnId]));
}
