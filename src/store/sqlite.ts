import { existsSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { Kysely, SqliteDialect, sql } from "kysely";
import { codeOf, messageOf, Problem } from "../chat/problem.ts";
import { lockFolder } from "./folder-lock.ts";
import { migrate, readFormat } from "./migrate.ts";
import type { Database, Tables } from "./schema.ts";
import { createStore, type Store } from "./store.ts";

/** Opens the database in a data folder, which no other program can then open until this one ends. */
export async function openSqliteStore(folder: string): Promise<Store> {
  const unlock = lockFolder(folder);
  const file = join(folder, "throughline.db");
  const db: Database = new Kysely<Tables>({ dialect: new SqliteDialect({ database: async () => connect(file) }) });
  const close = (): Promise<void> => db.destroy().finally(unlock);
  try {
    const format = await readFormat(db);
    await sql`pragma journal_mode = wal`.execute(db);
    await sql`pragma synchronous = normal`.execute(db);
    // Always, since any freed page may hold an old copy of text that is erased later.
    await sql`pragma secure_delete = on`.execute(db);
    await migrate(db, format);
  } catch (error) {
    await close();
    throw explained(error, file);
  }
  return createStore({ db, durably, close });

  // NORMAL survives a crash of the program. Only FULL also survives a power cut, at the price of a disk flush.
  function durably<T>(work: (connection: Database) => Promise<T>): Promise<T> {
    return db.connection().execute(async (connection) => {
      await sql`pragma synchronous = full`.execute(connection);
      return work(connection).finally(() => sql`pragma synchronous = normal`.execute(connection));
    });
  }
}

/** Throws what opening the database would, but changes nothing and needs no lock. */
export async function checkSqliteStore(folder: string): Promise<void> {
  const file = join(folder, "throughline.db");
  if (!existsSync(file)) return void new Sqlite(":memory:").close();
  const db: Database = new Kysely<Tables>({ dialect: new SqliteDialect({ database: async () => connect(file) }) });
  await readFormat(db)
    .catch((error) => Promise.reject(explained(error, file)))
    .finally(() => db.destroy());
}

function explained(error: unknown, file: string): unknown {
  if (!codeOf(error)?.startsWith("SQLITE_")) return error;
  const remedy = "Check the folder's permissions and free space, or restore the file from a backup.";
  return new Problem("unavailable", `The database ${file} cannot be opened: ${messageOf(error)}.`, remedy);
}

/** Kysely prepares each query anew, which would cost more than most of them take to run. */
function connect(file: string): Pick<Sqlite.Database, "close"> & { prepare(source: string): Sqlite.Statement } {
  const database = new Sqlite(file);
  const prepared = new Map<string, Sqlite.Statement>();
  return {
    close: () => database.close(),
    prepare(source) {
      // A pragma takes effect when it is prepared.
      if (source.startsWith("pragma")) return database.prepare(source);
      const statement = prepared.get(source) ?? database.prepare(source);
      prepared.set(source, statement);
      return statement;
    },
  };
}
