import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { limits } from "../chat/limits.ts";
import { codeOf, messageOf, Problem } from "../chat/problem.ts";

/**
 * Takes a data folder for this program alone, and gives the function that lets go of it. The system releases this lock
 * however its holder dies, which a file with a process id could not promise.
 */
export function lockFolder(folder: string): () => void {
  const lock = tryLock(folder, limits.lockRetryMs);
  if (lock) return () => lock.close();
  const remedy = "Use that one, stop it, or set THROUGHLINE_DATA to another folder.";
  throw new Problem("conflict", `Another Throughline is already using the data folder ${folder}.`, remedy);
}

export function isFolderLocked(folder: string): boolean {
  return tryLock(folder, 0)?.close() === undefined;
}

function tryLock(folder: string, timeout: number): Sqlite.Database | null {
  let lock: Sqlite.Database | undefined;
  try {
    lock = new Sqlite(join(folder, "lock"), { timeout });
    return lock.exec("pragma journal_mode = memory; begin exclusive");
  } catch (error) {
    lock?.close();
    if (codeOf(error) === "SQLITE_BUSY") return null;
    const remedy = "Check its permissions. After a change of Node version, run `npm rebuild better-sqlite3`.";
    throw new Problem("unavailable", `The data folder ${folder} cannot be locked: ${messageOf(error)}.`, remedy);
  }
}
