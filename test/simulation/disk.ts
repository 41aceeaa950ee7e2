import Sqlite from "better-sqlite3";
import { Kysely } from "kysely";
import { migrate } from "../../src/store/migrate.ts";
import { sqliteDialect } from "../../src/store/sqlite/dialect.ts";
import { createStore } from "../../src/store/store.ts";

// A shared one would keep every crashed server in memory.
const never = () => new Promise(() => {});
let blank = null;

/** A real SQLite database, in memory, that outlives the servers which open it. */
export async function newSqlite() {
  if (!blank) {
    const first = new Sqlite(":memory:");
    await migrate(new Kysely({ dialect: sqliteDialect(() => first) }), 0);
    blank = first.serialize();
  }
  const database = new Sqlite(blank);
  return {
    open: (harm) => faultyStore(database, harm),
    hangUp: () => database.inTransaction && database.exec("rollback"),
    awaited: new Set(),
    close: () => database.close(),
  };
}

/**
 * A store that asks `atCommit` what becomes of each commit: nothing, "fails", "crashes before" or "crashes after".
 * Once its server has crashed, no query of that server ever returns.
 */
function faultyStore(database, { atCommit, crash, hasCrashed }) {
  const dialect = sqliteDialect(() => database);
  const driver = dialect.createDriver();
  const [acquire, commit] = [driver.acquireConnection.bind(driver), driver.commitTransaction.bind(driver)];
  driver.acquireConnection = async () => {
    const connection = await acquire();
    return { executeQuery: (query) => (hasCrashed() ? never() : connection.executeQuery(query)) };
  };
  driver.commitTransaction = async (connection) => {
    const fault = hasCrashed() ? null : atCommit();
    if (fault === "fails") {
      database.exec("rollback");
      throw new Sqlite.SqliteError("database or disk is full", "SQLITE_FULL");
    }
    if (fault !== "crashes before") await commit(connection);
    if (!fault) return;
    crash();
    await never();
  };
  dialect.createDriver = () => driver;
  const db = new Kysely({ dialect });
  return createStore({ db, transact: (work) => db.transaction().execute(work), close: async () => {} });
}
