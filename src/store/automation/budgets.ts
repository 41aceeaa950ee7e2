import type { BudgetLimits } from "../../chat/budget.ts";
import type { Database } from "../schema/tables.ts";

/** The map is keyed by project, and the server's budget is under null. */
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

/** Returns false if the budget's last warning was for the same occasion. */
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
