import { sql } from "kysely";
import { bulkInsert, slicesOf } from "../bulk.ts";
import type { Database, Tables } from "../schema/tables.ts";

// Forks, resumed copies and subagents' files repeat requests. Each turn that holds one has a row here, and exactly one
// of those rows counts towards its turn's usage.

export type ImportedRequest = Omit<Tables["importedRequests"], "isCounted">;
type Holder = Pick<ImportedRequest, "id" | "turnId" | "agent">;

const tokens = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"] as const;

/** A request's records may be stored in several pieces, and each adds its share. */
const upsert = bulkInsert("importedRequests", (insert) =>
  insert.onConflict((conflict) =>
    conflict
      .columns(["id", "turnId", "agent"])
      .doUpdateSet(
        Object.fromEntries(
          [...tokens, "costUsd"].map((name) => [
            name,
            sql`"importedRequests".${sql.id(name)} + excluded.${sql.id(name)}`,
          ]),
        ),
      ),
  ),
);

/** Stores the requests of turns that were just saved with all their usage, and takes off what counts elsewhere. */
export async function saveRequests(db: Database, requests: ImportedRequest[], turnIds: string[]): Promise<void> {
  const changed = new Set<string>();
  for (const slice of slicesOf(requests)) {
    const ids = slice.map(({ id }) => id);
    const query = db.selectFrom("importedRequests").select(["id", "turnId", "agent", "isCopy"]);
    const stored = await query.where("id", "in", ids).where("isCounted", "=", 1).execute();
    const counted = new Map(stored.map((row) => [row.id, row]));
    for (const request of slice) {
      const holder = counted.get(request.id);
      if (holder && holder.isCopy <= request.isCopy) continue;
      counted.set(request.id, request);
      if (!holder) continue;
      await setCounted(db, holder, 0);
      changed.add(holder.turnId);
    }
    const rows = slice.map((request) => {
      const holder = counted.get(request.id);
      return { isCounted: Number(holder?.turnId === request.turnId && holder.agent === request.agent), ...request };
    });
    await upsert(db, rows);
  }
  for (const ids of slicesOf(turnIds)) {
    const query = db.selectFrom("importedRequests").select("turnId").where("turnId", "in", ids);
    for (const { turnId } of await query.where("isCounted", "=", 0).execute()) changed.add(turnId);
  }
  await sumTurns(db, [...changed]);
}

/** Hands the requests of turns that are about to be erased to other turns that hold them. */
export async function releaseRequests(db: Database, turnIds: readonly string[]): Promise<void> {
  for (const ids of slicesOf(turnIds)) {
    const copies = await db
      .selectFrom("importedRequests as gone")
      .innerJoin("importedRequests as other", "other.id", "gone.id")
      .select(["other.id", "other.turnId", "other.agent"])
      .where("gone.turnId", "in", ids)
      .where("gone.isCounted", "=", 1)
      .where("other.turnId", "not in", ids)
      .orderBy("other.isCopy", "desc")
      .execute();
    await db.deleteFrom("importedRequests").where("turnId", "in", ids).execute();
    const chosen = [...new Map(copies.map((other) => [other.id, other])).values()];
    for (const other of chosen) await setCounted(db, other, 1);
    await sumTurns(db, [...new Set(chosen.map(({ turnId }) => turnId))]);
  }
}

async function setCounted(db: Database, { id, turnId, agent }: Holder, isCounted: number): Promise<void> {
  await db
    .updateTable("importedRequests")
    .set({ isCounted })
    .where((row) => row.and({ id, turnId, agent }))
    .execute();
}

async function sumTurns(db: Database, turnIds: string[]): Promise<void> {
  const counted = sql`from "importedRequests" as request where request."turnId" = turns.id and "isCounted" = 1`;
  const sums = tokens.map((name) => [name, sql`(select coalesce(sum(request.${sql.id(name)}), 0) ${counted})`]);
  const estimatedCostUsd = sql<number | null>`(select
    case when count(*) = count(request."costUsd") then coalesce(sum(request."costUsd"), 0) end ${counted})`;
  for (const ids of slicesOf(turnIds)) {
    await db
      .updateTable("turns")
      .set({ ...Object.fromEntries(sums), estimatedCostUsd })
      .where("id", "in", ids)
      .execute();
  }
}
