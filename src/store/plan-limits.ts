import type { PlanLimit } from "../chat/payer.ts";
import type { Database } from "./schema/tables.ts";

export interface PlanOwner {
  provider: string;
  account: string | null;
}

/** Each limit has a row, so chats on one account can report different limits side by side. */
export async function savePlanLimits(db: Database, owner: PlanOwner, reported: readonly PlanLimit[]): Promise<void> {
  // Two chats that write the same rows in the same order cannot deadlock.
  for (const limit of reported.toSorted((a, b) => a.id.localeCompare(b.id))) {
    const row = { provider: owner.provider, account: owner.account ?? "", id: limit.id, value: JSON.stringify(limit) };
    await db
      .insertInto("planLimits")
      .values(row)
      .onConflict((conflict) => conflict.columns(["provider", "account", "id"]).doUpdateSet({ value: row.value }))
      .execute();
  }
}

export async function readPlanLimits(db: Database, { provider, account }: PlanOwner): Promise<PlanLimit[]> {
  const rows = await db
    .selectFrom("planLimits")
    .select("value")
    .where("provider", "=", provider)
    .where("account", "=", account ?? "")
    .execute();
  return rows.map(({ value }) => JSON.parse(value));
}
