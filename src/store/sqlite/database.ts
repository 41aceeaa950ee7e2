import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { backup, type DatabaseSyncOptions } from "@photostructure/sqlite";
import { Kysely, sql } from "kysely";
import { codeOf, messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { lockFolder } from "../folder-lock.ts";
import { applyMigrations, currentFormat, migrate, readFormat } from "../migrate.ts";
import type { Database, Tables } from "../schema/tables.ts";
import { createStore, type Store } from "../store.ts";
import { damaged, problemOfStore } from "../trouble.ts";
import { connect, openSqlite } from "./connection.ts";
import { sqliteDialect } from "./dialect.ts";

export const databaseName = "throughline.db";

/** Returns the folder that a backup goes to unless the user names one. */
export function newBackupFolder(dataFolder: string, occasion = ""): string {
  return join(dataFolder, "backups", new Date().toISOString().replace(/[:.]/g, "-") + (occasion && `-${occasion}`));
}

/** Opens the database in a data folder, which no other program can then open until this one ends. */
export async function openSqliteStore(folder: string): Promise<Store> {
  const unlock = lockFolder(folder);
  const file = join(folder, databaseName);
  const db = databaseOf(file);
  const close = (): Promise<void> => db.destroy().finally(unlock);
  try {
    if (!existsSync(file)) await createDatabase(file);
    const format = await readSqliteFormat(folder);
    const copy = newBackupFolder(folder, `format-${format}`);
    if (format < currentFormat) await copyDatabase(folder, copy);
    await sql`pragma journal_mode = wal`.execute(db);
    await sql`pragma synchronous = normal`.execute(db);
    // This is always on, since any freed page may hold an old copy of text that is erased later.
    await sql`pragma secure_delete = on`.execute(db);
    // This is 8 MB. The system's cache holds the rest, and gives it back when memory is short.
    await sql`pragma cache_size = -8000`.execute(db);
    // A statement that adds many rows keeps a journal, which would otherwise be a file.
    await sql`pragma temp_store = memory`.execute(db);
    await migrate(db, format).catch((error) => {
      // Nothing has changed, and a service that keeps trying would fill the disk with copies.
      rmSync(copy, { recursive: true, force: true });
      throw error;
    });
  } catch (error) {
    await close();
    throw explained(error, file);
  }
  return createStore({ db, transact: (work) => db.transaction().execute(work), flush: () => flushLog(file), close });
}

/** Flushes the write-ahead log as `synchronous = full` would, but off the main thread, so that no chat waits for it. */
async function flushLog(file: string): Promise<void> {
  // A warm agent gets its prompt first.
  await setImmediate();
  try {
    const log = await open(`${file}-wal`, "r+");
    await log.datasync().finally(() => log.close());
  } catch (error) {
    const detail = `This was stored and has taken effect, but the disk did not confirm it (${codeOf(error)}).`;
    throw new Problem("unavailable", detail, "Check the disk. Send it again only with the same idempotency key.");
  }
}

/** Throws what opening the database would, but changes nothing and needs no lock. Returns 0 where there is none yet. */
export async function readSqliteFormat(folder: string): Promise<number> {
  const file = join(folder, databaseName);
  if (!existsSync(file)) return 0;
  // SQLite would take an empty file for a new database, and delete the log of writes beside it.
  if (statSync(file).size === 0) throw damaged(`${file} is empty`);
  const db = databaseOf(file, { readOnly: true });
  return readFormat(db)
    .catch((error) => Promise.reject(explained(error, file)))
    .finally(() => db.destroy());
}

/** Reads the database of a folder as it would be in the current format, and leaves it as it is. */
export async function readingDatabase(folder: string, read: (db: Database) => Promise<void>): Promise<void> {
  const format = await readSqliteFormat(folder);
  if (format === 0) return;
  const db = databaseOf(join(folder, databaseName), { readOnly: format === currentFormat });
  try {
    const transaction = await db.startTransaction().execute();
    if (format < currentFormat) await applyMigrations(transaction, format);
    await read(transaction);
  } finally {
    // Closing rolls the migration back.
    await db.destroy();
  }
}

/** Copies the database as it is at this moment, in pieces, while a server goes on writing to it. */
export async function copyDatabase(folder: string, toFolder: string): Promise<void> {
  const source = openSqlite(join(folder, databaseName), { readOnly: true });
  try {
    // An open read pins the moment. Without it, each write of the server's would start the copy again.
    source.exec("begin; select 1 from sqlite_schema limit 1");
    await makeWhole(join(toFolder, databaseName), async (file) => {
      await backup(source, file, { rate: limits.backupPages });
      // Otherwise whatever reads the copy would leave two more files beside it.
      const copy = openSqlite(file);
      try {
        copy.exec("pragma journal_mode = delete");
      } finally {
        copy.close();
      }
    });
  } finally {
    source.close();
  }
}

export function createDatabase(file: string, fill?: (db: Database) => Promise<void>): Promise<void> {
  if (statSync(`${file}-wal`, { throwIfNoEntry: false })?.size)
    throw damaged(`${file} is gone, and its log of writes is still there`);
  // A clean stop may leave an empty log and its index behind.
  for (const ending of ["-wal", "-shm"]) rmSync(file + ending, { force: true });
  return makeWhole(file, async (draft) => {
    const db = databaseOf(draft);
    // Entries are a few KB each, and would leave a fifth of smaller pages empty.
    await sql`pragma page_size = 8192`.execute(db);
    await sql`pragma cache_size = -16000`.execute(db);
    await migrate(db, 0)
      .then(() => fill && db.transaction().execute(fill))
      .finally(() => db.destroy());
  });
}

/** The file appears whole or not at all, and only its owner can read it. SQLite gives its side files the same mode. */
async function makeWhole(file: string, fill: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${file}.new`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    closeSync(openSync(draft, "w", 0o600));
    await fill(draft);
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

function databaseOf(file: string, options?: DatabaseSyncOptions): Database {
  return new Kysely<Tables>({ dialect: sqliteDialect(() => connect(file, options)) });
}

function explained(error: unknown, file: string): unknown {
  if (!codeOf(error)) return error;
  const detail = `The database ${file} cannot be opened: ${messageOf(error)}.`;
  return problemOfStore(error) ?? new Problem("unavailable", detail, "Check the folder's permissions.");
}
