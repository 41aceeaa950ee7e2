import { sql } from "kysely";
import { digest } from "../base/digest.ts";
import type { Prices } from "../chat/model.ts";
import type { Project } from "../chat/project.ts";
import type { Sum } from "../chat/stats.ts";
import { compiledPerColumns } from "./compiled.ts";
import type { Database, Tables } from "./schema/tables.ts";

// The table `spending` has a row for each turn that ran here. It holds no words, and nothing ever deletes from it.

export type SpendRow = Tables["spending"];
type Folder = Pick<Project, "id" | "path">;

const changing = [
  "model",
  "reason",
  "account",
  "cacheMiss",
  "inputTokens",
  "cacheReadTokens",
  "cacheWriteTokens",
  "outputTokens",
  "unpriced",
  "endedAt",
] as const;

const upsert = compiledPerColumns((db, row: Omit<SpendRow, "projectId">) =>
  db
    .insertInto("spending")
    .values({ ...row, projectId: db.selectFrom("chats").select("projectId").where("id", "=", row.chatId) })
    .onConflict((conflict) =>
      conflict.column("turnId").doUpdateSet(({ ref }) => ({
        ...Object.fromEntries(changing.map((name) => [name, ref(`excluded.${name}`)])),
        // A request with no known price does not undo what the turn had cost before it.
        costUsd: sql<number>`case when excluded.unpriced = 1 then spending."costUsd" else excluded."costUsd" end`,
        planCostUsd: sql<number>`case when excluded.unpriced = 1 then spending."planCostUsd"
          else excluded."planCostUsd" end`,
      })),
    ),
);

/** Notes what a turn has cost so far. The first call fixes its project, so a later move does not take the cost along. */
export async function recordSpend(db: Database, turn: Tables["turns"]): Promise<void> {
  const { id, chatId, origin, errandId, budgetUsd, model, reason, account, cacheMiss, estimatedCostUsd, endedAt } =
    turn;
  const { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens, planCostUsd } = turn;
  await upsert(db, {
    turnId: id,
    chatId,
    origin,
    errandId,
    budgetUsd,
    model,
    reason,
    account,
    cacheMiss,
    endedAt,
    inputTokens,
    cacheReadTokens,
    cacheWriteTokens,
    outputTokens,
    costUsd: estimatedCostUsd ?? 0,
    planCostUsd,
    unpriced: Number(estimatedCostUsd === null),
  });
}

export function findSpend(db: Database, turnId: string): Promise<SpendRow | undefined> {
  return db.selectFrom("spending").selectAll().where("turnId", "=", turnId).executeTakeFirst();
}

export interface SpendFilter {
  projectId?: string | null;
  chatId?: string;
  origin?: SpendRow["origin"];
  /** Turns that ended since then, or are still running. */
  since?: string;
  errandId?: string;
  exceptTurn?: string;
  /** Counts only the part that was billed, or the part that plans covered. */
  part?: "billed" | "plan";
  /** These prices apply to the turns whose price is unknown, which otherwise count only as far as it is known. */
  assumedPrices?: Prices;
}

export async function readSpend(db: Database, filter: SpendFilter): Promise<number> {
  const { since, exceptTurn, assumedPrices: prices } = filter;
  const times = (column: string, price: number): unknown => sql`${sql.ref(column)} * ${sql.lit(price / 1e6)}`;
  const cost = prices
    ? sql`case when unpriced = 0 then "costUsd" else
        ${times("inputTokens", prices.input)} + ${times("cacheReadTokens", prices.cacheRead)} +
        ${times("cacheWriteTokens", prices.cacheWrite)} + ${times("outputTokens", prices.output)} end`
    : sql`"costUsd"`;
  const parts = { billed: sql`${cost} - "planCostUsd"`, plan: sql`"planCostUsd"` };
  const counted = filter.part ? parts[filter.part] : cost;
  let query = db.selectFrom("spending").select(sql<number>`coalesce(sum(${counted}), 0)`.as("usd"));
  for (const column of ["projectId", "chatId", "origin", "errandId"] as const) {
    const wanted = filter[column];
    if (wanted) query = query.where(column, "=", wanted);
  }
  if (since) query = query.where((row) => row("endedAt", ">=", since).or("endedAt", "is", null));
  if (exceptTurn) query = query.where("turnId", "<>", exceptTurn);
  return (await query.executeTakeFirstOrThrow()).usd;
}

export async function readCost(
  db: Database,
  filter: SpendFilter,
): Promise<Pick<Sum, "estimatedCostUsd" | "planCostUsd">> {
  return {
    estimatedCostUsd: await readSpend(db, filter),
    planCostUsd: await readSpend(db, { ...filter, part: "plan" }),
  };
}

export function deletedProjectOf({ id, name, path }: Folder & Pick<Project, "name">): Tables["deletedProjects"] {
  return { id, name, pathDigest: digest(path) };
}

/** Keeps the name of a project that is being deleted, if anything was spent in it. */
export async function rememberSpender(db: Database, projectId: string): Promise<void> {
  const spent = db.selectFrom("spending").select("turnId").where("projectId", "=", projectId);
  const project = await db
    .selectFrom("projects")
    .select(["id", "name", "path"])
    .where("id", "=", projectId)
    .where(({ exists }) => exists(spent))
    .executeTakeFirst();
  if (project) await db.insertInto("deletedProjects").values(deletedProjectOf(project)).execute();
}

/** Gives a project what deleted projects spent in its folder, so that adding a folder again resets no budget. */
export async function inheritSpending(db: Database, { id, path }: Folder): Promise<void> {
  const earlier = await db
    .deleteFrom("deletedProjects")
    .where("pathDigest", "=", digest(path))
    .returning("id")
    .execute();
  for (const each of earlier)
    await db.updateTable("spending").set({ projectId: id }).where("projectId", "=", each.id).execute();
}
