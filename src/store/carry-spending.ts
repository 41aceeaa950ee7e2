import { sql } from "kysely";
import { limits } from "../chat/limits.ts";
import { bulkInsert } from "./bulk.ts";
import { type Database, now } from "./schema/tables.ts";
import { deletedProjectOf, inheritSpending } from "./spending.ts";

const later = [
  "inputTokens",
  "cacheReadTokens",
  "cacheWriteTokens",
  "outputTokens",
  "costUsd",
  "planCostUsd",
  "unpriced",
  "endedAt",
] as const;

/** A turn that was running when a backup was made has spent more since. */
const saveSpending = bulkInsert("spending", (insert) =>
  insert.onConflict((conflict) =>
    conflict
      .column("turnId")
      .doUpdateSet(({ ref }) => Object.fromEntries(later.map((name) => [name, ref(`excluded.${name}`)])))
      .where(
        sql<boolean>`excluded."inputTokens" + excluded."outputTokens" > spending."inputTokens" + spending."outputTokens"`,
      ),
  ),
);
const saveDeletedProjects = bulkInsert("deletedProjects", (insert) =>
  insert.onConflict((conflict) => conflict.doNothing()),
);

/** Adds to a restored database what was spent in the one that it replaces. Projects that it lacks count as deleted. */
export async function carrySpending(replaced: Database, restored: Database): Promise<void> {
  for (let after = ""; ; ) {
    const query = replaced.selectFrom("spending").selectAll().where("turnId", ">", after).orderBy("turnId");
    const rows = await query.limit(limits.sliceRows).execute();
    const last = rows.at(-1);
    if (!last) break;
    await saveSpending(
      restored,
      rows.map((row) => ({ ...row, endedAt: row.endedAt ?? now() })),
    );
    after = last.turnId;
  }
  const spenders = await replaced
    .selectFrom("projects")
    .select(["id", "name", "path"])
    .where("id", "in", replaced.selectFrom("spending").select("projectId"))
    .execute();
  const deleted = await replaced.selectFrom("deletedProjects").selectAll().execute();
  await saveDeletedProjects(restored, [...spenders.map(deletedProjectOf), ...deleted]);
  const projects = await restored.selectFrom("projects").select(["id", "path"]).execute();
  // This comes first, or two projects that share a folder would take each other's spending.
  for (const { id } of projects) await restored.deleteFrom("deletedProjects").where("id", "=", id).execute();
  for (const project of projects) await inheritSpending(restored, project);
}
