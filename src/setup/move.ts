import { constants, existsSync } from "node:fs";
import { copyFile, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { Problem } from "../chat/problem.ts";
import { indexAll } from "../history/search/indexer.ts";
import { requireDatabase } from "../operations/backups.ts";
import { explainCopyError } from "../operations/copy-folder.ts";
import { lockFolder } from "../store/folder-lock.ts";
import type { OnStep, RowCounts } from "../store/postgres/transfer.ts";
import { checkDatabaseUrl } from "../store/postgres/url.ts";
import { databaseName, openSqliteStore } from "../store/sqlite/database.ts";
import { firstFault, verifyDatabase } from "../store/verify.ts";

/** Copies a data folder's SQLite database into an empty PostgreSQL one. */
export async function moveToPostgres(dataFolder: string, url: string, onStep: OnStep): Promise<RowCounts> {
  checkDatabaseUrl(url);
  requireDatabase(dataFolder);
  const unlock = lockFolder(dataFolder);
  let draft = "";
  try {
    onStep("Checking the SQLite database.");
    // It reads a copy, because merely opening the database may replay its log of writes, or bring it up to date.
    draft = await mkdtemp(join(dataFolder, `${databaseName}.moving-`));
    for (const name of [databaseName, `${databaseName}-wal`]) {
      if (!existsSync(join(dataFolder, name))) continue;
      await copyFile(join(dataFolder, name), join(draft, name), constants.COPYFILE_FICLONE);
    }
    const fault = firstFault(await verifyDatabase(draft));
    if (fault) throw new Problem("invalid", `The data is damaged: ${fault}.`, "Restore a backup, and move that.");
    return await loadFolder(draft, url, onStep);
  } catch (error) {
    throw explainCopyError(error, "move");
  } finally {
    if (draft) await rm(draft, { recursive: true, force: true });
    unlock();
  }
}

export async function loadFolder(folder: string, url: string, onStep: OnStep = () => {}): Promise<RowCounts> {
  const { loadIntoPostgres } = await import("../store/postgres/transfer.ts");
  const source = await openSqliteStore(folder);
  return loadIntoPostgres(source.db, url, { index: indexAll, onStep }).finally(source.close);
}
