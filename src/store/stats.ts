import { type Expression, expressionBuilder, type RawBuilder, type SqlBool, sql } from "kysely";
import type { RefreshSum } from "../chat/keep-warm.ts";
import type { Stats, Sum } from "../chat/stats.ts";
import { refreshReason } from "../wording/stats.ts";
import { type Database, now, type Tables } from "./schema/tables.ts";

export interface StatsFilter {
  since?: string;
  projectId?: string;
  chatId?: string;
  /** Counts only what was spent in these projects. */
  projectIds?: string[] | null;
}

type Dimension = "reason" | "projectId" | "model" | "account" | "cacheMiss" | "day";
/** The turns that agree in every dimension. */
type Cell = Sum & Pick<Stats, "importedCostUsd"> & Record<Dimension | "projectName", string | null>;
type Groups = Stats["byModel"];

const nothing: Sum = {
  turns: 0,
  inputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  outputTokens: 0,
  uncachedTokens: 0,
  estimatedCostUsd: 0,
  planCostUsd: 0,
  unpricedTurns: 0,
};

/** Sums the turns that have ended: those that ran here, erased or not, and the imported ones that are still here. */
export async function readStats(db: Database, filter: StatsFilter): Promise<Stats> {
  const cells = await readCells(db, filter);
  return {
    total: cells.reduce(add, { ...nothing }),
    importedCostUsd: cells.reduce((usd, cell) => usd + cell.importedCostUsd, 0),
    refreshes: await readRefreshSum(db, filter),
    byReason: groupBy(cells, "reason"),
    byProject: groupBy(cells, "projectId", "projectName"),
    byModel: groupBy(cells, "model"),
    byAccount: groupBy(cells, "account"),
    byCacheMiss: groupBy(cells, "cacheMiss"),
    byDay: groupBy(cells, "day"),
  };
}

function add<Total extends Sum>(total: Total, cell: Sum): Total {
  for (const field of Object.keys(nothing) as (keyof Sum)[]) total[field] += cell[field];
  return total;
}

function groupBy(cells: Cell[], dimension: Dimension, named: Dimension | "projectName" = dimension): Groups {
  const groups = new Map<string, Groups[number]>();
  for (const cell of cells) {
    const key = cell[dimension];
    if (key !== null) groups.set(key, add(groups.get(key) ?? { key, label: cell[named] ?? key, ...nothing }, cell));
  }
  return [...groups.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
}

/** The sum is a double, because PostgreSQL's sum of integers would arrive as text. */
function sum(term: RawBuilder<unknown>): RawBuilder<number> {
  return sql`cast(coalesce(sum(${term}), 0) as double precision)`;
}

/** This fits any rows that have the columns of `spending`. */
function matches({ since, projectId, projectIds, chatId }: StatsFilter): Expression<SqlBool> {
  const row = expressionBuilder<Tables, "spending">();
  const conditions = [row("endedAt", ">=", since ?? "")];
  if (projectId) conditions.push(row("projectId", "=", projectId));
  if (projectIds) conditions.push(row("projectId", "in", projectIds));
  if (chatId) conditions.push(row("chatId", "=", chatId));
  return row.and(conditions);
}

/** Refreshes whose cache still holds, and awaits its next request, have neither saved nor wasted anything yet. */
function readRefreshSum(db: Database, filter: StatsFilter): Promise<RefreshSum> {
  const isWasted = sql`"hasSaved" = 0 and (pauses."endedAt" is not null or "heldUntil" <= ${now()})`;
  const spent = db
    .selectFrom("spending")
    .select(["pauseId", sum(sql`"costUsd"`).as("costUsd")])
    .where("origin", "=", "refresh")
    .where(matches(filter))
    .groupBy("pauseId");
  // A restored backup may lack the pause.
  return db
    .selectFrom(spent.as("spent"))
    .leftJoin("pauses", "pauses.id", "spent.pauseId")
    .select([sum(sql`coalesce(refreshes, 1)`).as("count"), sum(sql`"costUsd"`).as("costUsd")])
    .select(sum(sql`"missUsd" * "hasSaved"`).as("savedUsd"))
    .select(sum(sql`case when ${isWasted} then "costUsd" else 0 end`).as("wastedUsd"))
    .executeTakeFirstOrThrow();
}

function readCells(db: Database, filter: StatsFilter): Promise<Cell[]> {
  const tokens = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"] as const;
  const dimensions = ["projectId", "turns.model", "reason", "turns.account", "cacheMiss"] as const;
  const shared = ["chatId", "endedAt", "planCostUsd", ...dimensions, ...tokens] as const;
  const imported = db
    .selectFrom("turns")
    .leftJoin("chats", "chats.id", "turns.chatId")
    .select(shared)
    .select(sql<number>`coalesce("estimatedCostUsd", 0)`.as("costUsd"))
    .select(sql<number>`case when "estimatedCostUsd" is null then 1 else 0 end`.as("unpriced"))
    .select(sql<number>`1`.as("isImported"))
    // The receipt of a command such as /rename is done without having started.
    .where((row) => row("status", "<>", "done").or("startedAt", "is not", null))
    .where(({ not, exists, selectFrom }) =>
      not(exists(selectFrom("spending").select("turnId").whereRef("turnId", "=", "turns.id"))),
    );
  const ranHere = db
    .selectFrom("spending as turns")
    .select([...shared, "costUsd", "unpriced", sql<number>`0`.as("isImported")]);
  const day = sql<string>`substr("endedAt", 1, 10)`;
  const cells = db
    .selectFrom(ranHere.unionAll(imported).as("turns"))
    .select([...dimensions, day.as("day"), sum(sql`case when reason = ${refreshReason} then 0 else 1 end`).as("turns")])
    .select(tokens.map((column) => sum(sql.ref(column)).as(column)))
    .select(sum(sql`"inputTokens" + "cacheWriteTokens"`).as("uncachedTokens"))
    .select([sum(sql`"costUsd"`).as("estimatedCostUsd"), sum(sql`unpriced`).as("unpricedTurns")])
    .select(sum(sql`"planCostUsd"`).as("planCostUsd"))
    .select(sum(sql`("costUsd" - "planCostUsd") * "isImported"`).as("importedCostUsd"))
    .where(matches(filter))
    .groupBy([...dimensions, day]);
  return db
    .selectFrom(cells.as("cells"))
    .leftJoin("projects", "projects.id", "cells.projectId")
    .leftJoin("deletedProjects as deleted", "deleted.id", "cells.projectId")
    .selectAll("cells")
    .select(sql<string | null>`coalesce(projects.name, deleted.name || ' (deleted)')`.as("projectName"))
    .execute();
}
