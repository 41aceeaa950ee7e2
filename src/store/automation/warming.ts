import { sql } from "kysely";
import { limits } from "../../chat/limits.ts";
import type { Pause } from "../../continuity/refresh-policy.ts";
import { type Database, now, type Tables } from "../schema/tables.ts";
import type { SpendRow } from "../spending.ts";
import type { TurnRow } from "../turns.ts";

export type PauseRow = Tables["pauses"];

/** Gives the last pause of a turn's cache that began at or after a time, with what its refreshes have cost. */
export function findPause(
  db: Database,
  turnId: string,
  since: string,
): Promise<(PauseRow & { spentUsd: number }) | undefined> {
  return db
    .selectFrom("pauses")
    .selectAll()
    .select(sql<number>`(select coalesce(sum("costUsd"), 0) from spending where "pauseId" = pauses.id)`.as("spentUsd"))
    .where("pauses.turnId", "=", turnId)
    .where("pausedAt", ">=", since)
    .orderBy("pausedAt", "desc")
    .limit(1)
    .executeTakeFirst();
}

/** Another server, or a fork, may have noted the same pause. */
export async function insertPause(db: Database, pause: PauseRow): Promise<void> {
  await db
    .insertInto("pauses")
    .values(pause)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function updatePause(db: Database, id: string, changes: Partial<PauseRow>): Promise<void> {
  await db.updateTable("pauses").set(changes).where("id", "=", id).execute();
}

/** Only one of those who have read the same row gets true, and may send the next refresh. */
export async function claimRefresh(db: Database, pause: PauseRow, claimedUntil: string): Promise<boolean> {
  const { numUpdatedRows } = await db
    .updateTable("pauses")
    .set({ failures: pause.failures + 1, claimedUntil })
    .where("id", "=", pause.id)
    .where("refreshes", "=", pause.refreshes)
    .where("failures", "=", pause.failures)
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/** Gives the pauses that a request on this model ends: those of its chat, and of the chat that it was forked from. */
export function readOpenPauses(db: Database, chatId: string, model: string, before: string): Promise<PauseRow[]> {
  const parent = db.selectFrom("chats").select("forkedFrom").where("id", "=", chatId);
  return db
    .selectFrom("pauses")
    .selectAll()
    .where((it) => it("chatId", "=", chatId).or("chatId", "=", parent))
    .where("model", "=", model)
    .where("endedAt", "is", null)
    .where("pausedAt", "<", before)
    .execute();
}

/** Gives the user's last pauses, oldest first. One whose cache still holds has no known outcome, and is left out. */
export async function readPastPauses(db: Database): Promise<Pause[]> {
  const rows = await db
    .selectFrom("pauses")
    .select(["kind", "pausedAt", "endedAt", "contextTokens"])
    .where("kind", "is not", null)
    .where((it) => it("endedAt", "is not", null).or("heldUntil", "<=", now()))
    .orderBy("pausedAt", "desc")
    .limit(limits.rememberedPauses)
    .execute();
  return rows.reverse().flatMap(({ kind, pausedAt, endedAt, contextTokens }) => {
    const lengthMs = endedAt === null ? null : Date.parse(endedAt) - Date.parse(pausedAt);
    return kind ? { kind, lengthMs, contextTokens } : [];
  });
}

const summed = [
  "inputTokens",
  "cacheReadTokens",
  "cacheWriteTokens",
  "outputTokens",
  "costUsd",
  "planCostUsd",
] as const;

/** Adds a refresh to the row of `spending` for its pause and day. */
export async function addRefreshSpend(db: Database, row: SpendRow): Promise<void> {
  const sums = summed.map((name) => [name, sql`${sql.ref(`spending.${name}`)} + ${sql.ref(`excluded.${name}`)}`]);
  await db
    .insertInto("spending")
    .values(row)
    .onConflict((conflict) =>
      conflict.column("turnId").doUpdateSet({ ...Object.fromEntries(sums), endedAt: row.endedAt }),
    )
    .execute();
}

/** Gives what has been spent on keeping a turn's cache. */
export async function readRefreshSpend(db: Database, turnId: string): Promise<number> {
  const { usd } = await db
    .selectFrom("pauses")
    .innerJoin("spending", "spending.pauseId", "pauses.id")
    .select(sql<number>`coalesce(sum("costUsd"), 0)`.as("usd"))
    .where("pauses.turnId", "=", turnId)
    .executeTakeFirstOrThrow();
  return usd;
}

/** Gives the ids of the turns that ended after a time, or whose cache was refreshed since, with their chats. */
export async function readRecentlyCached(db: Database, since: string): Promise<{ turnId: string; chatId: string }[]> {
  return db
    .selectFrom("spending")
    .leftJoin("pauses", "pauses.id", "spending.pauseId")
    .select([sql<string>`coalesce(pauses."turnId", spending."turnId")`.as("turnId"), "spending.chatId"])
    .where("spending.endedAt", ">", since)
    .execute();
}

/** Gives the models of a chat's last turns, up to and including one of them. */
export async function readModelsUpTo(db: Database, { chatId, position }: TurnRow): Promise<string[]> {
  const rows = await db
    .selectFrom("turns")
    .select("model")
    .where("chatId", "=", chatId)
    .where("position", "<=", position)
    .orderBy("position", "desc")
    .limit(limits.defaultPageItems)
    .execute();
  return rows.map(({ model }) => model);
}

/** Gives the times until which users want chats kept warm, by chat. */
export async function readKeptWarm(db: Database): Promise<Map<string, number>> {
  const rows = await db.selectFrom("keptWarm").selectAll().where("until", ">", now()).execute();
  return new Map(rows.map(({ chatId, until }) => [chatId, Date.parse(until)]));
}

export async function saveKeptWarm(db: Database, chatId: string, until: string | null): Promise<void> {
  await db.deleteFrom("keptWarm").where("chatId", "=", chatId).execute();
  if (until !== null) await db.insertInto("keptWarm").values({ chatId, until }).execute();
}
