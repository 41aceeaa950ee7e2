import { codeOf, messageOf } from "../base/errors.ts";
import { Problem, shuttingDown } from "../chat/problem.ts";

/** The connection to PostgreSQL failed, and what it had begun is undone. The cause is not kept: it may hold the URL. */
export class Unreachable extends Error {
  readonly causeCode: string | undefined;

  constructor(cause: unknown) {
    // Where a name has several addresses and all refuse, the error has a code and no message.
    super(messageOf(cause) || codeOf(cause));
    this.causeCode = codeOf(cause);
  }
}

/** The connection failed after the commit was sent, so running the write again might double it. */
export class UnansweredCommit extends Error {
  constructor(cause: unknown) {
    super(messageOf(cause));
  }
}

/** SQLite's result codes. The low byte of an extended code is the primary code that it refines. */
export const sqliteCodes = {
  busy: 5,
  ioError: 10,
  corrupt: 11,
  full: 13,
  notADatabase: 26,
  ioErrorOnWrite: 778,
  ioErrorOnSync: 1034,
  ioErrorOnIndexGrowth: 4874,
};

export function isSqliteError(error: unknown, ...names: (keyof typeof sqliteCodes)[]): boolean {
  const code = error instanceof Error && "errcode" in error ? Number(error.errcode) : 0;
  return names.some((name) => sqliteCodes[name] === code || sqliteCodes[name] === code % 256);
}

/** A quota or a file size limit is an I/O error. 53100 is PostgreSQL's full disk. */
function lacksRoom(error: unknown): boolean {
  if (isSqliteError(error, "full", "ioErrorOnWrite", "ioErrorOnSync", "ioErrorOnIndexGrowth")) return true;
  return /^(ENOSPC|EDQUOT|53100)$/.test(codeOf(error) ?? "");
}

/** A write that failed for this reason stored nothing, and may succeed later, unchanged. */
export function isTransient(error: unknown): boolean {
  return error instanceof Unreachable || lacksRoom(error);
}

export function damaged(what: string): Problem {
  const remedy =
    "Nothing was overwritten. Run `throughline verify`. To put a backup in place, see `throughline restore --help`.";
  return new Problem("unavailable", `The database is damaged: ${what}.`, remedy);
}

/** Explains what is wrong with the disk or the database, or returns null if the error is of another kind. */
export function problemOfStore(error: unknown): Problem | null {
  if (isSqliteError(error, "corrupt", "notADatabase")) return damaged(messageOf(error));
  // These are kysely's words for a query after the close.
  if (messageOf(error) === "driver has already been destroyed") return shuttingDown();
  if (error instanceof Unreachable)
    return new Problem("unavailable", "The server cannot reach its database.", "Try again in a moment.");
  if (error instanceof UnansweredCommit) {
    const detail = "The server lost its database while it stored this, and cannot tell whether it was stored.";
    return new Problem("unavailable", detail, "Look before you try again, or resend with the same idempotency key.");
  }
  if (!lacksRoom(error)) return null;
  const detail = "The server's disk is full, or cannot be written to, so nothing was stored.";
  return new Problem("unavailable", detail, "Make room, and try again.");
}
