import { type RawBuilder, sql } from "kysely";
import type { Stats, Sum } from "../chat/stats.ts";
import type { Database } from "./schema/tables.ts";

export interface StatsFilter {
  since?: string;
  projectId?: string;
  chatId?: string;
  /** Only what was spent in these projects. */
  projectIds?: string[] | null;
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

const projectName = sql<string>`coalesce(projects.name, "deletedProjects".name || ' (deleted)', 'A deleted project')`;

/** Sums the turns that have ended: those that ran here, erased or not, and the imported ones that are still here. */
export async function readStats(db: Database, filter: StatsFilter): Promise<Stats> {
  const by = (column: string): Promise<Stats["byModel"]> => sumBy(db, filter, sql.ref(`turns.${column}`));
  const byModel = await by("model");
  const total = { ...nothing };
  for (const group of byModel) for (const field of Object.keys(total) as (keyof Sum)[]) total[field] += group[field];
  return {
    total,
    byReason: await by("reason"),
    byProject: await sumBy(db, filter, sql`coalesce(turns."projectId", '')`, projectName),
    byModel,
    byAccount: await by("account"),
    byCacheMiss: await by("cacheMiss"),
    byDay: await sumBy(db, filter, sql`substr(turns."endedAt", 1, 10)`),
  };
}

function sumBy(
  db: Database,
  { since, projectId, projectIds, chatId }: StatsFilter,
  key: RawBuilder<string>,
  label = key,
): Promise<Stats["byModel"]> {
  // As a double, because PostgreSQL's sum of integers would arrive as text.
  const sum = (term: RawBuilder<unknown>): RawBuilder<number> =>
    sql`cast(coalesce(sum(${term}), 0) as double precision)`;
  const tokens = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"] as const;
  const shared = [
    "chatId",
    "projectId",
    "turns.model",
    "reason",
    "turns.account",
    "cacheMiss",
    "endedAt",
    ...tokens,
  ] as const;
  const imported = db
    .selectFrom("turns")
    .leftJoin("chats", "chats.id", "turns.chatId")
    .select(shared)
    .select(sql<number>`coalesce("estimatedCostUsd", 0)`.as("costUsd"))
    .select(sql<number>`case when "estimatedCostUsd" is null then 1 else 0 end`.as("unpriced"))
    .where(({ not, exists, selectFrom }) =>
      not(exists(selectFrom("spending").select("turnId").whereRef("turnId", "=", "turns.id"))),
    );
  const ranHere = db.selectFrom("spending as turns").select([...shared, "costUsd", "unpriced"]);
  let query = db
    .selectFrom(ranHere.unionAll(imported).as("turns"))
    .leftJoin("projects", "projects.id", "turns.projectId")
    .leftJoin("deletedProjects", "deletedProjects.id", "turns.projectId")
    .select([key.as("key"), label.as("label"), sum(sql`1`).as("turns")])
    .select(tokens.map((column) => sum(sql.ref(column)).as(column)))
    .select(sum(sql`"costUsd"`).as("estimatedCostUsd"))
    .select(sum(sql`"inputTokens" + "cacheWriteTokens"`).as("uncachedTokens"))
    .select(sum(sql`unpriced`).as("unpricedTurns"))
    .where("turns.endedAt", ">=", since ?? "")
    .where(key, "is not", null)
    .groupBy([key, label])
    .orderBy(key);
  if (projectId) query = query.where("turns.projectId", "=", projectId);
  if (projectIds) query = query.where("turns.projectId", "in", projectIds);
  if (chatId) query = query.where("turns.chatId", "=", chatId);
  return query.execute();
}
