import { Kysely } from "kysely";
import { migrate } from "../../src/store/migrate.ts";
import { connect } from "../../src/store/sqlite/connection.ts";
import { sqliteDialect } from "../../src/store/sqlite/dialect.ts";
import { createStore } from "../../src/store/store.ts";
import { sqliteCodes } from "../../src/store/trouble.ts";

// A shared one would keep every crashed server in memory.
const never = () => new Promise(() => {});
let blank = null;

/** A real SQLite database, in memory, that outlives the servers which open it. */
export async function newSqlite() {
  if (!blank) {
    blank = connect(":memory:");
    await migrate(new Kysely({ dialect: sqliteDialect(() => blank) }), 0);
  }
  // A database in memory that has a name can be filled by another connection.
  const name = `file:/copy-${process.hrtime.bigint()}?vfs=memdb`;
  const database = connect(name);
  blank.prepare("vacuum into ?").run([name]);
  return {
    open: (harm) => faultyStore(database, harm),
    hangUp: () => database.inTransaction && database.prepare("rollback").run([]),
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
      database.prepare("rollback").run([]);
      throw Object.assign(new Error("database or disk is full"), { errcode: sqliteCodes.full });
    }
    if (fault !== "crashes before") await commit(connection);
    if (!fault) return;
    crash();
    await never();
  };
  dialect.createDriver = () => driver;
  const db = new Kysely({ dialect });
  return createStore({
    db,
    transact: (work) => db.transaction().execute(work),
    flush: async () => {},
    close: async () => {},
  });
}
