import { type RawBuilder, sql } from "kysely";
import type { Stats, Sum } from "../chat/stats.ts";
import type { Database } from "./schema/tables.ts";

export interface StatsFilter {
  since?: string;
  projectId?: string;
  chatId?: string;
}

const nothing: Sum = {
  turns: 0,
  inputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  outputTokens: 0,
  uncachedTokens: 0,
  estimatedCostUsd: 0,
  unpricedTurns: 0,
};

/** Sums the turns that have ended. */
export async function readStats(db: Database, filter: StatsFilter): Promise<Stats> {
  const by = (column: string): Promise<Stats["byModel"]> => sumBy(db, filter, sql.ref(`turns.${column}`));
  const byModel = await by("model");
  const total = { ...nothing };
  for (const group of byModel) for (const field of Object.keys(total) as (keyof Sum)[]) total[field] += group[field];
  return {
    total,
    byReason: await by("reason"),
    byProject: await sumBy(db, filter, sql.ref("projects.id"), sql.ref("projects.name")),
    byModel,
    byAccount: await by("account"),
    byCacheMiss: await by("cacheMiss"),
    byDay: await sumBy(db, filter, sql`substr(turns."endedAt", 1, 10)`),
  };
}

function sumBy(
  db: Database,
  { since, projectId, chatId }: StatsFilter,
  key: RawBuilder<string>,
  label = key,
): Promise<Stats["byModel"]> {
  // As a double, because PostgreSQL's sum of integers would arrive as text.
  const sum = (term: RawBuilder<unknown>): RawBuilder<number> =>
    sql`cast(coalesce(sum(${term}), 0) as double precision)`;
  const columns = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens", "estimatedCostUsd"] as const;
  let query = db
    .selectFrom("turns")
    .leftJoin("chats", "chats.id", "turns.chatId")
    .leftJoin("projects", "projects.id", "chats.projectId")
    .select([key.as("key"), label.as("label"), sum(sql`1`).as("turns")])
    .select(columns.map((column) => sum(sql.ref(column)).as(column)))
    .select(sum(sql`"inputTokens" + "cacheWriteTokens"`).as("uncachedTokens"))
    .select(sum(sql`case when "estimatedCostUsd" is null then 1 else 0 end`).as("unpricedTurns"))
    .where("turns.endedAt", ">=", since ?? "")
    .where(key, "is not", null)
    .groupBy([key, label])
    .orderBy(key);
  if (projectId) query = query.where("chats.projectId", "=", projectId);
  if (chatId) query = query.where("turns.chatId", "=", chatId);
  return query.execute();
}
