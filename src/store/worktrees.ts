import type { Insertable, Updateable } from "kysely";
import type { WorktreeSetup } from "../chat/worktree.ts";
import { announceChat } from "./chats.ts";
import type { Database, Tables } from "./schema/tables.ts";
import type { Store } from "./store.ts";

type Columns = Tables["worktrees"];

/** A worktree's setup without its output, which is large and is stored apart. */
export type SetupState = Omit<WorktreeSetup, "output">;

export function pendingSetup(known: Partial<SetupState> = {}): SetupState {
  const blank = { command: null, exitCode: null, cause: null, notCopied: null, startedAt: null, endedAt: null };
  return { status: "pending", ...blank, ...known };
}

/** A row that is there already stays as it is. */
export async function insertWorktree(db: Database, row: Insertable<Columns>): Promise<void> {
  await db
    .insertInto("worktrees")
    .values(row)
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function updateWorktree(db: Database, folder: string, changes: Updateable<Columns>): Promise<void> {
  await db.updateTable("worktrees").set(changes).where("folder", "=", folder).execute();
}

export function readWorktreeBase(
  db: Database,
  folder: string,
): Promise<Pick<Columns, "baseBranch" | "baseCommit"> | undefined> {
  return db
    .selectFrom("worktrees")
    .select(["baseBranch", "baseCommit"])
    .where("folder", "=", folder)
    .executeTakeFirst();
}

export async function readSetupState(db: Database, folder: string | null): Promise<SetupState | null> {
  if (folder === null) return null;
  const row = await db.selectFrom("worktrees").select("setup").where("folder", "=", folder).executeTakeFirst();
  return JSON.parse(row?.setup ?? "null");
}

/** Returns whether a turn in the worktree would have to wait for its setup. */
export async function isSetupDue(db: Database, folder: string | null): Promise<boolean> {
  const status = (await readSetupState(db, folder))?.status;
  return status === "pending" || status === "running";
}

export async function readSetup(db: Database, folder: string): Promise<WorktreeSetup | null> {
  const query = db.selectFrom("worktrees").select(["setup", "setupOutput"]).where("folder", "=", folder);
  const row = await query.executeTakeFirst();
  return row?.setup ? { ...JSON.parse(row.setup), output: JSON.parse(row.setupOutput ?? '""') } : null;
}

export async function readRunningSetups(db: Database): Promise<string[]> {
  const query = db.selectFrom("worktrees").select("folder").where("setup", "like", '%"status":"running"%');
  return (await query.execute()).map(({ folder }) => folder);
}

/** Makes every worktree that had a setup run it again before its next turn. */
export async function resetSetups(db: Database, cause: string): Promise<void> {
  const changes = { setup: JSON.stringify(pendingSetup({ cause })), setupOutput: null };
  await db.updateTable("worktrees").set(changes).where("setup", "is not", null).execute();
}

export interface WorktreeInUse extends Pick<Columns, "baseBranch" | "branch" | "ahead" | "behind"> {
  folder: string;
  projectFolder: string;
  /** It is null for a worktree that has no row yet. */
  recorded: string | null;
}

/** Returns one worktree, or else all that hold a chat which is neither archived nor in the trash. */
export function readWorktreesInUse(db: Database, folder?: string): Promise<WorktreeInUse[]> {
  const query = db
    .selectFrom("chats")
    .innerJoin("projects", "projects.id", "chats.projectId")
    .leftJoin("worktrees", "worktrees.folder", "chats.worktree")
    .select(["worktree as folder", "path as projectFolder", "worktrees.folder as recorded"])
    .select(["baseBranch", "branch", "ahead", "behind"])
    .distinct()
    .where("worktree", "is not", null)
    .$narrowType<{ folder: string }>();
  return (
    folder ? query.where("worktree", "=", folder) : query.where("archived", "=", 0).where("trashedAt", "is", null)
  ).execute();
}

export async function readChatsInWorktree(db: Database, folder: string): Promise<string[]> {
  return (await db.selectFrom("chats").select("id").where("worktree", "=", folder).execute()).map(({ id }) => id);
}

export async function deleteWorktreeIfUnused(db: Database, folder: string): Promise<void> {
  const chats = db.selectFrom("chats").select("id").where("worktree", "=", folder);
  await db
    .deleteFrom("worktrees")
    .where("folder", "=", folder)
    .where(({ not, exists }) => not(exists(chats)))
    .execute();
}

/** Tells clients of each chat that works in the worktree. */
export async function announceWorktree(store: Store, folder: string): Promise<void> {
  const inIt = (db: Database) => db.selectFrom("chats").select("id").where("worktree", "=", folder);
  for (const { id } of await inIt(store.db).execute()) {
    await store.write(
      async (transaction) => {
        // The chat may have been erased meanwhile.
        if (await inIt(transaction.db).where("id", "=", id).executeTakeFirst()) await announceChat(transaction, id);
      },
      { chatId: id },
    );
  }
}
