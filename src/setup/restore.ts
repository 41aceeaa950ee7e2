import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";
import { cancelQueuedTurns } from "../engine/turns.ts";
import { originFile, requireDatabase } from "../operations/backups.ts";
import { copyFolder, explainCopyError } from "../operations/copy-folder.ts";
import { shadowPath } from "../projects/checkpoints/shadow.ts";
import { carrySpending } from "../store/carry-spending.ts";
import { deleteDevicesOfOtherIssuers } from "../store/devices.ts";
import { lockFolder } from "../store/folder-lock.ts";
import { postgresNote, requireOnSqlite } from "../store/open.ts";
import { databaseUrlOf, nameOfDatabase } from "../store/postgres/url.ts";
import { relocate } from "../store/relocate.ts";
import { databaseName, newBackupFolder, readingDatabase } from "../store/sqlite/database.ts";
import { readChatsWithQueue } from "../store/turns.ts";
import { firstFault, verifyDatabase } from "../store/verify.ts";
import { openCore } from "./core.ts";
import { readText } from "./data-folder.ts";
import { loadFolder } from "./move.ts";
import { silence } from "./silence.ts";
import { surroundingsOf } from "./surroundings.ts";

/**
 * Puts a backup in place. Whatever it replaces is moved to a folder, which it gives, or null if there was nothing. A
 * PostgreSQL database cannot be moved aside, so it must be empty.
 */
export async function restore(backup: string, dataFolder: string, env: Environment): Promise<string | null> {
  const url = databaseUrlOf(env);
  requireDatabase(backup);
  if (!url) requireOnSqlite(dataFolder);
  const unlock = lockFolder(dataFolder);
  const draft = `${newBackupFolder(dataFolder)}.partial-restore`;
  try {
    await requireSound(backup);
    // The present token stays, since the backup's may have been replaced for a reason.
    const kept = ["backups", originFile, ...(existsSync(join(dataFolder, "token")) ? ["token"] : [])];
    await copyFolder(backup, draft, (path) => !kept.includes(path));
    await prepare(draft, { env, from: readText(join(backup, originFile)) ?? dataFolder, to: dataFolder });
    if (url) {
      await loadFolder(draft, url);
      for (const name of [databaseName, "lock"]) await rm(join(draft, name));
      await writeFile(join(draft, postgresNote), nameOfDatabase(url), { mode: 0o600 });
    }
    return await swapIn(draft, dataFolder);
  } catch (error) {
    throw explainCopyError(error, "restore");
  } finally {
    await rm(draft, { recursive: true, force: true });
    unlock();
  }
}

async function requireSound(backup: string): Promise<void> {
  const fault = firstFault(await verifyDatabase(backup));
  if (fault) throw new Problem("invalid", `The backup is damaged: ${fault}. Nothing was changed.`, "Try another one.");
}

async function prepare(
  draft: string,
  { env, from, to }: { env: Environment; from: string; to: string },
): Promise<void> {
  const core = await openCore(
    surroundingsOf({ env: { ...env, THROUGHLINE_DATABASE_URL: "" }, dataFolder: draft }),
    silence,
  );
  try {
    // They have most likely run since the backup was made, and must not run twice.
    for (const chatId of await readChatsWithQueue(core.store.db)) await cancelQueuedTurns(core, chatId);
    const moves = await core.store.write(async (transaction) => {
      await deleteDevicesOfOtherIssuers(transaction.db, "none");
      return relocate(transaction, from, to);
    });
    // What was spent since the backup stays spent. A database that cannot be read must not stop its own replacement.
    await readingDatabase(to, (replaced) => core.store.write(({ db }) => carrySpending(replaced, db))).catch(() => {});
    for (const [before, after] of moves)
      if (existsSync(shadowPath(draft, before))) await rename(shadowPath(draft, before), shadowPath(draft, after));
  } finally {
    await core.store.close();
  }
  // Opening it took a lock and, if it was migrated, a backup.
  for (const name of ["lock", "backups"]) await rm(join(draft, name), { recursive: true, force: true });
}

async function swapIn(draft: string, dataFolder: string): Promise<string | null> {
  const names = await readdir(draft);
  // The old database's log of writes goes with it, or SQLite would apply it to the new one.
  const databaseFiles = ["", "-wal", "-shm"].map((ending) => databaseName + ending);
  const replaced = [...new Set([...names, ...databaseFiles])].filter((name) => existsSync(join(dataFolder, name)));
  const aside = newBackupFolder(dataFolder, "replaced");
  if (replaced.length > 0) await mkdir(aside, { mode: 0o700 });
  for (const name of replaced) await rename(join(dataFolder, name), join(aside, name));
  for (const name of names) await rename(join(draft, name), join(dataFolder, name));
  return replaced.length > 0 ? aside : null;
}
