import { sql } from "kysely";
import type { Turn } from "../../chat/turn.ts";
import { isNotHeld } from "../queue.ts";
import type { Database } from "../schema/tables.ts";
import type { TurnRow } from "../turns.ts";

/** What has happened in a project, for those who act on it later. */

/** Orders the turns that have ended, also those that ended in the same millisecond. */
const place = sql<string>`turns."endedAt" || turns.id`;

export function findTurnRow(db: Database, id: string): Promise<TurnRow | undefined> {
  return db.selectFrom("turns").selectAll().where("id", "=", id).executeTakeFirst();
}

export async function findLastEndedTurn(
  db: Database,
  filter: { projectId: string; after: string; statuses: Turn["status"][]; origins: Turn["origin"][] },
): Promise<TurnRow | undefined> {
  return (
    db
      .selectFrom("turns")
      .innerJoin("chats", "chats.id", "turns.chatId")
      .selectAll("turns")
      .where("projectId", "=", filter.projectId)
      .where("endedAt", ">", filter.after)
      .where("status", "in", filter.statuses)
      .where("origin", "in", filter.origins)
      // An imported turn has no observation.
      .where("kind", "is not", null)
      .orderBy("endedAt", "desc")
      .limit(1)
      .executeTakeFirst()
  );
}

/** Reads the finished turns after a position, oldest first. With no position, it reads the newest ones. */
export async function readFinishedTurns(
  db: Database,
  projectId: string,
  after: string | null,
  limit: number,
): Promise<{ id: string; place: string }[]> {
  const rows = await db
    .selectFrom("turns")
    .innerJoin("chats", "chats.id", "turns.chatId")
    .select(["turns.id", place.as("place")])
    .where("projectId", "=", projectId)
    .where("trashedAt", "is", null)
    .where("status", "=", "done")
    // The receipt of a command such as /rename does not count as activity.
    .where("startedAt", "is not", null)
    .where("origin", "!=", "curator")
    .where(place, ">", after ?? "")
    .orderBy(place, after === null ? "desc" : "asc")
    .limit(limit)
    .execute();
  return after === null ? rows.reverse() : rows;
}

export async function isProjectAtWork(db: Database, projectId: string): Promise<boolean> {
  const open = db.selectFrom("turns").innerJoin("chats", "chats.id", "turns.chatId").select("turns.id");
  const query = open.where("status", "in", ["queued", "running"]).where(isNotHeld).where("projectId", "=", projectId);
  return (await query.limit(1).execute()).length > 0;
}

/** Returns whether the chat was in the archive when it was last announced before this event. */
export async function wasArchivedBefore(db: Database, chatId: string, eventId: number): Promise<boolean> {
  const row = await db
    .selectFrom("events")
    .select("event")
    .where("chatId", "=", chatId)
    .where("id", "<", eventId)
    .where("event", "like", '{"type":"chat"%')
    .orderBy("id", "desc")
    .limit(1)
    .executeTakeFirst();
  return row !== undefined && JSON.parse(row.event).chat.archived;
}
