import { Kysely } from "kysely";
import { migrate } from "../../src/store/migrate.ts";
import { connect } from "../../src/store/sqlite/connection.ts";
import { sqliteDialect } from "../../src/store/sqlite/dialect.ts";
import { createStore } from "../../src/store/store.ts";
import { sqliteCodes } from "../../src/store/trouble.ts";

// A shared one would keep every crashed server in memory.
const never = () => new Promise(() => {});
const spare = [];

/** A real SQLite database, in memory, that outlives the servers which open it. */
export async function newSqlite() {
  const database = spare.pop() ?? (await reusableDatabase());
  const hangUp = () => database.inTransaction && database.prepare("rollback").run([]);
  function close() {
    hangUp();
    database.clear();
    spare.push(database);
  }
  return { open: (harm) => faultyStore(database, harm), hangUp, awaited: new Set(), close };
}

/** Seeds and servers share one database and its statements, since preparing those takes as long as running them. */
async function reusableDatabase() {
  const database = connect(":memory:");
  await migrate(new Kysely({ dialect: sqliteDialect(() => database) }), 0);
  const [prepare, prepared] = [database.prepare, new Map()];
  const run = (source) => prepare(source).run([]);
  const clearing = ["begin", "pragma defer_foreign_keys = on"];
  const tables = prepare("select name, type from pragma_table_list where schema = 'main' and name <> 'sqlite_schema'");
  for (const { name, type } of tables.all([])) {
    if (type === "virtual") clearing.push(`insert into ${name} (${name}) values ('delete-all')`);
    if (type !== "table") continue;
    run(`create temporary table "blank ${name}" as select * from "${name}"`);
    clearing.push(`delete from "${name}"`, `insert into "${name}" select * from "blank ${name}"`);
  }
  return Object.assign(database, {
    prepare(source) {
      // A pragma takes effect when it is prepared.
      if (source.startsWith("pragma") || !prepared.has(source)) prepared.set(source, prepare(source));
      return prepared.get(source);
    },
    clear() {
      for (const source of [...clearing, "commit"]) database.prepare(source).run([]);
    },
  });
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
