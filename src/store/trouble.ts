import { codeOf, messageOf, Problem } from "../chat/problem.ts";

/** A write that failed for this reason may succeed later, unchanged. A quota or a file size limit is an I/O error. */
export function lacksRoom(error: unknown): boolean {
  return /^(SQLITE_FULL|SQLITE_IOERR_(WRITE|FSYNC|SHMSIZE)|ENOSPC|EDQUOT)$/.test(codeOf(error) ?? "");
}

export function damaged(what: string): Problem {
  const remedy = "Nothing was overwritten. Run `throughline verify`, and `throughline restore` with a backup.";
  return new Problem("unavailable", `The database is damaged: ${what}.`, remedy);
}

/** Words for what is wrong with the disk or the database, or null if the error is of another kind. */
export function problemOfStore(error: unknown): Problem | null {
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(codeOf(error) ?? "")) return damaged(messageOf(error));
  if (!lacksRoom(error)) return null;
  const detail = "The server's disk is full, or cannot be written to, so nothing was stored.";
  return new Problem("unavailable", detail, "Make room, and try again.");
}
