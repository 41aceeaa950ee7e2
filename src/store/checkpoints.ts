import { sql } from "kysely";
import type { Database, Tables } from "./schema/tables.ts";

export type CheckpointRow = Tables["checkpoints"];

export async function saveCheckpoint(db: Database, row: CheckpointRow): Promise<void> {
  await db
    .insertInto("checkpoints")
    .values(row)
    .onConflict((conflict) => conflict.column("turnId").doUpdateSet(row))
    .execute();
}

export function findCheckpoint(db: Database, turnId: string): Promise<CheckpointRow | undefined> {
  return db.selectFrom("checkpoints").selectAll().where("turnId", "=", turnId).executeTakeFirst();
}

/** Those whose turn was running when its server died. */
export function readOpenCheckpoints(db: Database): Promise<CheckpointRow[]> {
  const all = db.selectFrom("checkpoints").innerJoin("turns", "turns.id", "turnId").selectAll("checkpoints");
  return all.where("after", "is", null).where("problem", "is", null).where("endedAt", "is not", null).execute();
}

/** The checkpoints of the turns that a branch holds to their end, oldest first. */
export async function readCheckpointsOfBranch(db: Database, headId: string | null): Promise<CheckpointRow[]> {
  const { rows } = await sql<CheckpointRow>`with recursive walk as (
      select id, "parentId", "turnId", depth from entries where id = ${headId}
      union all
      select entries.id, entries."parentId", entries."turnId", entries.depth
      from walk join entries on entries.id = walk."parentId"
    ) select checkpoints.* from walk cross join turns cross join checkpoints
    where turns.id = walk."turnId" and turns."lastEntryId" = walk.id and checkpoints."turnId" = turns.id
    order by walk.depth`.execute(db);
  return rows;
}

/** The git trees that some turn still needs, of one folder. */
export async function readCheckpointTrees(db: Database, folder: string): Promise<string[]> {
  const rows = await db.selectFrom("checkpoints").select(["before", "after"]).where("folder", "=", folder).execute();
  return [...new Set(rows.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()))];
}

export async function readCheckpointFolders(db: Database): Promise<string[]> {
  return (await db.selectFrom("checkpoints").select("folder").distinct().execute()).map(({ folder }) => folder);
}
