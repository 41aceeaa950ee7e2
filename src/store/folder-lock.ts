import { join } from "node:path";
import type { DatabaseSyncInstance } from "@photostructure/sqlite";
import { messageOf } from "../base/errors.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { openSqlite } from "./sqlite/connection.ts";
import { isSqliteError } from "./trouble.ts";

/**
 * Takes a data folder for this program alone, and gives the function that lets go of it. The system releases this lock
 * however its holder dies, which a file with a process id could not promise.
 */
export function lockFolder(folder: string): () => void {
  const lock = tryLock(folder, limits.lockRetryMs);
  if (lock) return () => void (lock.isOpen && lock.close());
  const remedy = "Use that one, stop it, or set THROUGHLINE_DATA to another folder.";
  throw new Problem("conflict", `Another Throughline is already using the data folder ${folder}.`, remedy);
}

export function isFolderLocked(folder: string): boolean {
  const lock = tryLock(folder, 0);
  lock?.close();
  return !lock;
}

function tryLock(folder: string, timeout: number): DatabaseSyncInstance | null {
  let lock: DatabaseSyncInstance | undefined;
  try {
    lock = openSqlite(join(folder, "lock"), { timeout });
    // A prepared statement would keep the lock past `close`.
    lock.exec("pragma journal_mode = memory; begin exclusive");
    return lock;
  } catch (error) {
    lock?.close();
    if (isSqliteError(error, "busy")) return null;
    const remedy = "Check its permissions.";
    throw new Problem("unavailable", `The data folder ${folder} cannot be locked: ${messageOf(error)}.`, remedy);
  }
}
