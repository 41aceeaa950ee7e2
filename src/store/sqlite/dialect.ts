import {
  type Dialect,
  type LimitNode,
  type SqliteDatabase,
  SqliteDialect,
  SqliteQueryCompiler,
  type SqliteStatement,
} from "kysely";

export function sqliteDialect(open: () => SqliteDatabase): Dialect {
  const dialect = new SqliteDialect({ database: async () => reusingStatements(open()) });
  return Object.assign(dialect, { createQueryCompiler: () => new Compiler() });
}

class Compiler extends SqliteQueryCompiler {
  /** SQLite plans a statement afresh each time that a bare parameter is bound as its limit. */
  protected override visitLimit({ limit }: LimitNode): void {
    this.append("limit +");
    this.visitNode(limit);
  }
}

/** Kysely prepares each query anew, which would cost more than most of them take to run. */
function reusingStatements(database: SqliteDatabase): SqliteDatabase {
  const prepared = new Map<string, SqliteStatement>();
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
