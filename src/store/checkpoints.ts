import { sql } from "kysely";
import { isOneOf, outlinesFrom } from "./branch-reader.ts";
import { compiledOnce } from "./compiled.ts";
import type { Database, Tables } from "./schema/tables.ts";

export type CheckpointRow = Tables["checkpoints"];
export type BranchCheckpoint = CheckpointRow & { startedAt: string };
export type RestoreRow = Tables["restores"];

export async function saveCheckpoint(db: Database, row: CheckpointRow): Promise<void> {
  await db.updateTable("checkpoints").set(row).where("turnId", "=", row.turnId).execute();
}

/** Notes that a turn has run a tool that could change a file, whether or not one is then seen to change. */
export async function startCheckpoint(db: Database, turnId: string, folder: string): Promise<void> {
  await db
    .insertInto("checkpoints")
    .values({ turnId, folder, steps: "[]", files: 0, problem: null, open: null })
    .onConflict((conflict) => conflict.column("turnId").doNothing())
    .execute();
}

export function findCheckpoint(db: Database, turnId: string): Promise<CheckpointRow | undefined> {
  return db.selectFrom("checkpoints").selectAll().where("turnId", "=", turnId).executeTakeFirst();
}

/** Returns those whose turn has ended with a tool still running, as when its server died. */
export function readOpenCheckpoints(db: Database): Promise<CheckpointRow[]> {
  const all = db.selectFrom("checkpoints").innerJoin("turns", "turns.id", "turnId").selectAll("checkpoints");
  return all.where("open", "is not", null).where("endedAt", "is not", null).execute();
}

/** Returns the checkpoints of the turns that a branch holds to their end, oldest first. */
export async function readCheckpointsOfBranch(db: Database, headId: string | null): Promise<BranchCheckpoint[]> {
  const found: BranchCheckpoint[] = [];
  for await (const page of outlinesFrom(db, headId)) {
    const turnIds = [...new Set(page.map(({ turnId }) => turnId))];
    const { rows } = await sql<BranchCheckpoint & { lastEntryId: string }>`
      select checkpoints.*, turns."startedAt", turns."lastEntryId" from checkpoints
      join turns on turns.id = checkpoints."turnId" where checkpoints."turnId" ${isOneOf(db, turnIds)}`.execute(db);
    const byEnd = new Map(rows.map(({ lastEntryId, ...row }) => [lastEntryId, row]));
    found.push(...page.flatMap(({ id, turnId }) => (byEnd.get(id)?.turnId === turnId && byEnd.get(id)) || []));
  }
  return found.reverse();
}

export function findRunningCheckpoint(db: Database, chatId: string): Promise<BranchCheckpoint | undefined> {
  return db
    .selectFrom("checkpoints")
    .innerJoin("turns", "turns.id", "turnId")
    .selectAll("checkpoints")
    .select("startedAt")
    .where("chatId", "=", chatId)
    .where("status", "=", "running")
    .$narrowType<{ startedAt: string }>()
    .executeTakeFirst();
}

/** Returns those with changed files that a search for a file does not know of yet. */
export function readUnlistedCheckpoints(db: Database): Promise<CheckpointRow[]> {
  const isUnlisted = sql<boolean>`not exists (
    select 1 from "fileChanges" where "fileChanges"."turnId" = checkpoints."turnId" and "entryId" is null)`;
  return db.selectFrom("checkpoints").selectAll().where("files", ">", 0).where(isUnlisted).execute();
}

export function readCheckpointsOfFolder(db: Database, folder: string): Promise<CheckpointRow[]> {
  return db.selectFrom("checkpoints").selectAll().where("folder", "=", folder).execute();
}

export async function readCheckpointFolders(db: Database): Promise<string[]> {
  const folders = db.selectFrom("checkpoints").select("folder").union(db.selectFrom("restores").select("folder"));
  return (await folders.execute()).map(({ folder }) => folder);
}

export async function insertRestore(db: Database, row: RestoreRow): Promise<void> {
  await db.insertInto("restores").values(row).execute();
}

/** The newest comes first. */
export const readRestores: (db: Database, chatId: string, kind: RestoreRow["kind"]) => Promise<RestoreRow[]> =
  compiledOnce((db, chatId, kind) => {
    const ofChat = db.selectFrom("restores").selectAll().where("chatId", "=", chatId);
    return ofChat.where("kind", "=", kind).orderBy("createdAt", "desc");
  });

/** Returns those of every chat, since chats can share a folder. The oldest comes first. */
export function readRevertsSince(db: Database, folder: string, time: string): Promise<RestoreRow[]> {
  const inFolder = db.selectFrom("restores").selectAll().where("folder", "=", folder);
  return inFolder.where("kind", "=", "revert").where("createdAt", ">=", time).orderBy("createdAt").execute();
}

export async function readRestoreTrees(db: Database, folder: string): Promise<string[]> {
  const rows = await db.selectFrom("restores").select(["before", "after"]).where("folder", "=", folder).execute();
  return rows.flatMap(({ before, after }) => [before, after]);
}

export async function deleteRestore(db: Database, id: string): Promise<void> {
  await db.deleteFrom("restores").where("id", "=", id).execute();
}
