import { sql } from "kysely";
import { limits } from "../chat/limits.ts";
import { isOneOf } from "./branch-reader.ts";
import type { Database } from "./schema/tables.ts";
import type { TurnRow } from "./turns.ts";

// What a provider's cache holds is kept with the turn that put it there, so a fork shares it with its parent.

const columns = [
  ...["id", "model", "account", "settingsDigest", "contextTokens", "payer", "kind", "status"],
  ...["requestedAt", "cacheLifetimeMs", "cacheRenewedAt", "startedAt", "endedAt"],
] as const;

export type CachingTurn = Pick<TurnRow, (typeof columns)[number]>;

/** Gives those of these turns that sent the history to a model. */
export function readCachingTurns(db: Database, ids: string[]): Promise<CachingTurn[]> {
  const isWanted = sql<boolean>`id ${isOneOf(db, ids)}`;
  return db.selectFrom("turns").select(columns).where(isWanted).where("contextTokens", ">", 0).execute();
}

export type RecentTurn = CachingTurn & { projectId: string; worktree: string | null } & Pick<
    TurnRow,
    "instructionsDigest"
  >;

/** Gives the last turns of all chats that used a cache and ended after a time, newest first. */
export function readRecentTurns(db: Database, since: number): Promise<RecentTurn[]> {
  return db
    .selectFrom("spending")
    .innerJoin("turns", "turns.id", "spending.turnId")
    .innerJoin("chats", "chats.id", "turns.chatId")
    .select([
      ...columns.map((name) => `turns.${name}` as const),
      "turns.instructionsDigest",
      "chats.projectId",
      "chats.worktree",
    ])
    .where("spending.endedAt", ">", new Date(since).toISOString())
    .where((it) => it("turns.requestedAt", "is not", null).or("turns.cacheWriteTokens", ">", 0))
    .orderBy("spending.endedAt", "desc")
    .limit(limits.defaultPageItems)
    .execute();
}

/** Notes that a refresh, or a later turn, read what a turn had cached. `startedAt` is that request's start. */
export async function renewCache(db: Database, turnId: string, startedAt: number): Promise<void> {
  const cacheRenewedAt = new Date(startedAt).toISOString();
  await db
    .updateTable("turns")
    .set({ cacheRenewedAt })
    .where("id", "=", turnId)
    .where((it) => it("cacheRenewedAt", "is", null).or("cacheRenewedAt", "<", cacheRenewedAt))
    .execute();
}

/** Both databases know a column's size without reading it. */
export async function readFileSizes(db: Database, hashes: string[]): Promise<{ hash: string; bytes: number }[]> {
  if (hashes.length === 0) return [];
  const query = db.selectFrom("files").select(["hash", sql<number>`octet_length(content)`.as("bytes")]);
  return query.where(sql<boolean>`hash ${isOneOf(db, hashes)}`).execute();
}
