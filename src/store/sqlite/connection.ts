import {
  DatabaseSync,
  type DatabaseSyncInstance,
  type DatabaseSyncOptions,
  type StatementSyncInstance,
} from "@photostructure/sqlite";
import type { SqliteDatabase, SqliteStatement } from "kysely";
import { messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { fromStoredText, toStoredText } from "../stored-text.ts";
import { sqliteCodes } from "../trouble.ts";

/** The driver's own connection. It cuts a text at a NUL, so queries on a user's data go through `connect`. */
export function openSqlite(file: string, options?: DatabaseSyncOptions): DatabaseSyncInstance {
  return new DatabaseSync(file, { timeout: limits.sqliteBusyMs, ...options });
}

/**
 * The driver keeps a closed connection alive until its statements are garbage collected. So this does at once what
 * closing should: it ends the transaction, and moves the log of writes into the database file.
 */
export function closeSqlite(database: DatabaseSyncInstance, { readOnly }: DatabaseSyncOptions = {}): void {
  try {
    if (database.isTransaction) database.exec("rollback");
    // Even a reader's attempt takes the write lock, and a server's write at that moment would fail.
    if (!readOnly) database.exec("pragma busy_timeout = 0; pragma wal_checkpoint(truncate)");
  } catch {
    // A full disk leaves the log of writes for the next start.
  }
  database.close();
}

/** Gives the driver the interface that Kysely expects, with the same values as PostgreSQL takes and gives. */
export function connect(file: string, options?: DatabaseSyncOptions): SqliteDatabase {
  const database = openSqlite(file, options);
  return {
    get inTransaction() {
      return database.isTransaction;
    },
    prepare: (source) => adapted(database.prepare(source)),
    close: () => closeSqlite(database, options),
  };
}

function adapted(statement: StatementSyncInstance): SqliteStatement {
  const readNames = (): string[] => statement.columns().map(({ name }) => name);
  let names = readNames();
  const reader = names.length > 0;
  // The driver makes a row's object more slowly than we can from an array.
  statement.setReturnArrays(true);
  // Otherwise one integer above 2^53, as an imported file may bring, would fail every query that meets it.
  statement.setReadBigInts(reader);

  function rowOf(cells: unknown[]): object {
    // A migration may have added columns since.
    if (names.length !== cells.length) names = readNames();
    const row: Record<string, unknown> = {};
    for (let at = 0; at < names.length; at++) row[names[at] as string] = fromCell(cells[at]);
    return row;
  }

  return {
    reader,
    run: (parameters) => statement.run(...parameters.map(toCell)),
    all(parameters) {
      try {
        return statement.all(...parameters.map(toCell)).map(rowOf);
      } catch (error) {
        throw withCode(error, statement.sourceSQL);
      }
    },
    *iterate(parameters) {
      try {
        for (const cells of statement.iterate(...parameters.map(toCell))) yield rowOf(cells);
      } catch (error) {
        throw withCode(error, statement.sourceSQL);
      }
    },
  };
}

function toCell(value: unknown): unknown {
  return typeof value === "string" ? toStoredText(value) : (value ?? null);
}

function fromCell(cell: unknown): unknown {
  if (typeof cell === "string") return fromStoredText(cell);
  if (typeof cell === "bigint") return Number(cell);
  return cell instanceof Uint8Array ? Buffer.from(cell.buffer, cell.byteOffset, cell.length) : cell;
}

/** The driver leaves the code out of an error that comes while it reads rows, so this finds it by SQLite's message. */
function withCode(error: unknown, source: string): unknown {
  const { full, ioError, ioErrorOnWrite, corrupt, notADatabase } = sqliteCodes;
  const codes: [RegExp, number][] = [
    [/^database or disk is full/, full],
    [/^disk I\/O error/, /\breturning\b/.test(source) ? ioErrorOnWrite : ioError],
    [/^(database disk image is malformed|malformed database schema|fts5: (corrupt|missing row))/, corrupt],
    [/^file is not a database/, notADatabase],
  ];
  const [, errcode] = codes.find(([message]) => message.test(messageOf(error))) ?? [];
  return errcode ? Object.assign(error as Error, { errcode }) : error;
}
