import { sql } from "kysely";
import type { BudgetLimits } from "../../chat/budget.ts";
import type { Database } from "../schema/tables.ts";

/** By project, and under null the server's. */
export async function readBudgets(db: Database): Promise<Map<string | null, BudgetLimits>> {
  const rows = await db.selectFrom("budgets").selectAll().execute();
  return new Map(rows.map(({ id, projectId, ...amounts }) => [projectId, amounts]));
}

export async function saveBudget(db: Database, projectId: string | null, amounts: BudgetLimits): Promise<void> {
  await db
    .insertInto("budgets")
    .values({ id: projectId ?? "server", projectId, ...amounts })
    .onConflict((conflict) => conflict.column("id").doUpdateSet(amounts))
    .execute();
}

export interface SpendFilter {
  projectId?: string | null;
  chatId?: string;
  /** Turns that ended since then, or are still running. */
  since?: string;
  errandId?: string;
  exceptTurn?: string;
}

/** Imported turns have no attempt, and were paid for elsewhere. */
export async function readSpend(
  db: Database,
  { projectId, chatId, since, errandId, exceptTurn }: SpendFilter,
): Promise<number> {
  let query = db
    .selectFrom("turns")
    .select(sql<number>`coalesce(sum("estimatedCostUsd"), 0)`.as("usd"))
    .where("attempts", ">", 0);
  if (projectId)
    query = query.where("chatId", "in", db.selectFrom("chats").select("id").where("projectId", "=", projectId));
  if (chatId) query = query.where("chatId", "=", chatId);
  if (since) query = query.where((row) => row("endedAt", ">=", since).or("endedAt", "is", null));
  if (errandId) query = query.where("errandId", "=", errandId);
  if (exceptTurn) query = query.where("id", "<>", exceptTurn);
  return (await query.executeTakeFirstOrThrow()).usd;
}

/** False if the budget's last warning was for the same occasion. */
export async function claimWarning(db: Database, meter: string, occasion: string): Promise<boolean> {
  const claimed = await db
    .insertInto("budgetWarnings")
    .values({ meter, occasion })
    .onConflict((conflict) =>
      conflict.column("meter").doUpdateSet({ occasion }).where("budgetWarnings.occasion", "<>", occasion),
    )
    .returning("meter")
    .executeTakeFirst();
  return claimed !== undefined;
}
