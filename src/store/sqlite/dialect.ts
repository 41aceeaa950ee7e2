import type Sqlite from "better-sqlite3";
import {
  type Dialect,
  type LimitNode,
  type SqliteDatabase,
  SqliteDialect,
  SqliteQueryCompiler,
  type SqliteStatement,
} from "kysely";

export function sqliteDialect(open: () => Sqlite.Database): Dialect {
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
function reusingStatements(database: Sqlite.Database): SqliteDatabase {
  const prepared = new Map<string, SqliteStatement>();
  return {
    close: () => database.close(),
    prepare(source) {
      // A pragma takes effect when it is prepared.
      if (source.startsWith("pragma")) return database.prepare(source);
      // On a full disk SQLite rolls back by itself, and the error of a second rollback would hide that cause.
      if (source === "rollback" && !database.inTransaction) return database.prepare("select 1");
      const statement = prepared.get(source) ?? withQuickRows(database.prepare(source));
      prepared.set(source, statement);
      return statement;
    },
  };
}

/** The driver makes a row's object more slowly than we can from an array. */
function withQuickRows(statement: Sqlite.Statement): SqliteStatement {
  if (!statement.reader) return statement;
  let names: string[] = [];
  const rowOf = (values: unknown): object => {
    const cells = values as unknown[];
    // A migration may have added columns since.
    if (names.length !== cells.length) names = statement.columns().map(({ name }) => name);
    const row: Record<string, unknown> = {};
    for (let at = 0; at < names.length; at++) row[names[at] as string] = cells[at];
    return row;
  };
  return {
    reader: true,
    all: (parameters) => statement.raw(true).all(parameters).map(rowOf),
    iterate: (parameters) => statement.raw(false).iterate(parameters),
    run: (parameters) => statement.run(parameters),
  };
}
