import type Sqlite from "better-sqlite3";
import { type Dialect, type SqliteDatabase, SqliteDialect } from "kysely";

export function sqliteDialect(open: () => Sqlite.Database): Dialect {
  return new SqliteDialect({ database: async () => reusingStatements(open()) });
}

/** Kysely prepares each query anew, which would cost more than most of them take to run. */
function reusingStatements(database: Sqlite.Database): SqliteDatabase {
  const prepared = new Map<string, Sqlite.Statement>();
  return {
    close: () => database.close(),
    prepare(source) {
      // A pragma takes effect when it is prepared.
      if (source.startsWith("pragma")) return database.prepare(source);
      // On a full disk SQLite rolls back by itself, and the error of a second rollback would hide that cause.
      if (source === "rollback" && !database.inTransaction) return database.prepare("select 1");
      const statement = prepared.get(source) ?? database.prepare(source);
      prepared.set(source, statement);
      return statement;
    },
  };
}
