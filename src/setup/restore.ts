import { existsSync } from "node:fs";
import { copyFile, mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { newSecret } from "../automation/signatures.ts";
import { silence } from "../base/logger.ts";
import type { Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";
import { keysNote, putKeysBack, readKeysNote, takeKeysOut } from "../operations/backup-keys.ts";
import { holdsCredentials, originFile, requireDatabase, signInFiles } from "../operations/backups.ts";
import { copyFolder, explainCopyError } from "../operations/copy-folder.ts";
import { type Fingerprint, readFingerprints } from "../operations/key-marks.ts";
import { shadowPath } from "../projects/checkpoints/shadow.ts";
import { restoreWorktrees } from "../projects/restore-worktrees.ts";
import { carrySpending } from "../store/carry-spending.ts";
import { type Credentials, type Ended, keepOnlyCredentials, noCredentials } from "../store/credentials.ts";
import { lockFolder } from "../store/folder-lock.ts";
import { postgresNote, requireOnSqlite } from "../store/open.ts";
import { databaseUrlOf, nameOfDatabase } from "../store/postgres/url.ts";
import { relocate } from "../store/relocate.ts";
import { keysInUse } from "../store/saved-providers.ts";
import { databaseName, newBackupFolder, readingDatabase } from "../store/sqlite/database.ts";
import { readChatsWithQueue } from "../store/turns.ts";
import { firstFault, verifyDatabase } from "../store/verify.ts";
import { resetSetups } from "../store/worktrees.ts";
import { Keys } from "../text/keys.ts";
import { presentCredentials } from "./credentials.ts";
import { readText } from "./data-folder.ts";
import { openDataFolder } from "./engine.ts";
import { loadFolder } from "./move.ts";
import { resolveOptions } from "./options.ts";
import { keysInFolder } from "./secrets.ts";

export interface Restoration {
  /** The folder that now holds whatever was replaced, or null if there was nothing. */
  replaced: string | null;
  ended: Ended;
  /** The files that held a key that is no longer in use, and now hold nothing in its place. */
  filesWithoutKey: string[];
  /** A sentence for each worktree that is not simply as the backup has it. */
  worktrees: string[];
}

/** Puts a backup in place. A PostgreSQL database cannot be moved aside, so it must be empty. */
export async function restore(backup: string, dataFolder: string, env: Environment): Promise<Restoration> {
  const url = databaseUrlOf(env);
  requireDatabase(backup);
  if (!url) requireOnSqlite(dataFolder);
  const unlock = lockFolder(dataFolder);
  const draft = `${newBackupFolder(dataFolder)}.partial-restore`;
  try {
    await requireSound(backup);
    await copyFolder(
      backup,
      draft,
      (path) => !["backups", "token", originFile, keysNote].includes(path) && !holdsCredentials(path),
    );
    const from = readText(join(backup, originFile)) ?? dataFolder;
    const present = presentFolderOf(backup, dataFolder, from);
    const good = (await presentCredentials(present, url)) ?? noCredentials;
    const saved = new Keys(good.saved ? keysInUse(good.saved) : []).values;
    const keys = [...keysInFolder(present, env), ...keysInFolder(draft, env), ...saved];
    const [fingerprints, note] = [readFingerprints(present, keys), await readKeysNote(backup)];
    const filesWithoutKey = await putKeysBack(draft, note, { dataFolder: present, keys, fingerprints });
    const ended = await prepare(draft, { env, from, to: dataFolder, good });
    // The backup's token is never used, since it may have been replaced for a reason.
    if (!existsSync(join(dataFolder, "token")) && existsSync(join(present, "token")))
      await copyFile(join(present, "token"), join(draft, "token"));
    if (url) {
      await loadFolder(draft, url);
      for (const name of [databaseName, "lock"]) await rm(join(draft, name));
      await writeFile(join(draft, postgresNote), nameOfDatabase(url), { mode: 0o600 });
    }
    const replaced = await swapIn(draft, dataFolder);
    // A worktree that stays is taken back first, so that tidying changes none of its files.
    const worktrees = await restoreWorktrees({ backup, origin: from, dataFolder, replaced }, env);
    if (replaced) await tidyReplaced(replaced, dataFolder, note.checkpoints, fingerprints);
    return { replaced, ended, filesWithoutKey, worktrees };
  } catch (error) {
    throw explainCopyError(error, "restore");
  } finally {
    await rm(draft, { recursive: true, force: true });
    unlock();
  }
}

/**
 * Returns the folder that knows what has been revoked since the backup: the one it was made of, if a new one is
 * restored to.
 */
function presentFolderOf(backup: string, dataFolder: string, origin: string): string {
  const idOf = (folder: string): string | null => readText(join(folder, "server-id"));
  if (idOf(dataFolder) === idOf(backup)) return dataFolder;
  try {
    return idOf(origin) !== null && idOf(origin) === idOf(backup) ? origin : dataFolder;
  } catch {
    // The origin is now another user's.
    return dataFolder;
  }
}

async function requireSound(backup: string): Promise<void> {
  const fault = firstFault(await verifyDatabase(backup));
  if (fault) throw new Problem("invalid", `The backup is damaged: ${fault}. Nothing was changed.`, "Try another one.");
}

async function prepare(
  draft: string,
  { env, from, to, good }: { env: Environment; from: string; to: string; good: Credentials },
): Promise<Ended> {
  const { store, control } = await openDataFolder(
    resolveOptions({ env: { ...env, THROUGHLINE_DATABASE_URL: "" }, dataFolder: draft }),
    silence,
  );
  let ended: Ended;
  try {
    // They have most likely run since the backup was made, and must not run twice.
    for (const chatId of await readChatsWithQueue(store.db)) await control.cancelQueue(chatId);
    ended = await store.write(({ db }) => keepOnlyCredentials(db, good, newSecret), { installation: true });
    const moves = await store.write((transaction) => relocate(transaction, from, to), { installation: true });
    // What a setup installed may name the old place of the worktree, or suit an older commit of its branch.
    await store.write(({ db }) => resetSetups(db, "The worktree was restored from a backup."), { area: "worktrees" });
    // What was spent since the backup stays spent. A database that cannot be read must not stop its own replacement.
    await readingDatabase(to, (replaced) =>
      store.write(({ db }) => carrySpending(replaced, db), { installation: true }),
    ).catch(() => {});
    for (const [before, after] of moves)
      if (existsSync(shadowPath(draft, before))) await rename(shadowPath(draft, before), shadowPath(draft, after));
  } finally {
    await store.close();
  }
  // Opening it took a lock and, if it was migrated, a backup.
  for (const name of ["lock", "backups"]) await rm(join(draft, name), { recursive: true, force: true });
  return ended;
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

/** Takes back what no backup holds, and makes the rest a backup like any other. The user's own files stay as they are. */
async function tidyReplaced(
  replaced: string,
  dataFolder: string,
  checkpoints: string[],
  fingerprints: Fingerprint[],
): Promise<void> {
  const signIns = (await readdir(replaced)).flatMap((name) => signInFiles.map((file) => join(name, file)));
  const present = await readdir(join(replaced, "checkpoints")).catch(() => []);
  const leftOut = present.map((name) => join("checkpoints", name)).filter((path) => checkpoints.includes(path));
  for (const path of [...signIns, ...leftOut])
    if (existsSync(join(replaced, path)) && !existsSync(join(dataFolder, path)))
      await rename(join(replaced, path), join(dataFolder, path));
  // A damaged database is kept exactly as it was, for whoever tries to mend it.
  const isSound = await verifyDatabase(replaced).then(
    ({ ok }) => ok,
    () => false,
  );
  if (isSound) await takeKeysOut(replaced, fingerprints, (path) => /^claude(\/|$)/.test(path));
}
