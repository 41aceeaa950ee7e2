import { EventEmitter } from "node:events";
import pg from "pg";
import { backendOf, connectionConfig } from "../../src/store/postgres/database.ts";
import { createStore } from "../../src/store/store.ts";
import { startPostgres } from "../harness/postgres.ts";

/** A seed makes 2,000 round trips, which cost less over a socket in the data folder. No run crashes this server. */
const settings = { unix_socket_directories: ".", full_page_writes: false, autovacuum: false, track_counts: false };
const tablesQuery = `select format('%I', tablename) as name from pg_tables where schemaname = 'public'`;

/**
 * A real PostgreSQL. Its answers come in real time, so a seed's course may vary. All seeds share one database and its
 * connections, because a new connection must plan each statement again.
 */
export async function simulatedPostgres() {
  const server = await startPostgres({ settings });
  const { connectionString, types } = connectionConfig(await server.newDatabase());
  const bySocket = `${connectionString}?host=${encodeURIComponent(server.data)}`;
  const spare = [];
  async function connect() {
    const client = new pg.Client({ connectionString: bySocket, types }).on("error", () => {});
    await client.connect();
    return client;
  }

  const owner = await connect();
  const clearing = ["set session_replication_role = replica"];
  const tables = (await owner.query(tablesQuery)).rows.map(({ name }) => name);
  for (const [index, name] of tables.entries()) {
    const { rowCount } = await owner.query(`create temporary table blank${index} as table ${name}`);
    clearing.push(`delete from ${name}`);
    if (rowCount > 0) clearing.push(`insert into ${name} overriding system value table blank${index}`);
  }
  let seeds = 0;
  async function newDatabase() {
    await owner.query(clearing.join(";"));
    if (++seeds % 50 === 0) await owner.query(`vacuum (truncate false) ${tables}`);
    return databaseOn({ take: async () => spare.pop() ?? connect(), giveBack: (client) => spare.push(client) });
  }
  return { newDatabase, close: server.close };
}

function databaseOn({ take, giveBack }) {
  const clients = new Set();
  const awaited = new Set();
  let commits = 0;

  function awaiting(answer) {
    const settled = answer.catch(() => {}).then(() => awaited.delete(settled));
    awaited.add(settled);
    return settled;
  }

  /** The same harm as in disk.ts. A commit that fails loses its connection, and every 50th of the rest its answer. */
  function open({ atCommit, crash, hasCrashed, isCalm }) {
    const never = new Promise(() => {});
    async function inRealTime(ask) {
      if (hasCrashed()) return never;
      const answer = ask();
      await awaiting(answer);
      return hasCrashed() ? never : answer;
    }

    /** What the pool takes for a connection. Ending it rolls back, as losing a real one does. */
    class Client extends EventEmitter {
      _queryable = true;

      connect(done) {
        const borrow = () => {
          clients.add(this);
          this.last = take().then((real) => Object.assign(this, { real }));
          return this.last;
        };
        inRealTime(borrow).then(() => done(), done);
      }

      end(done = undefined) {
        const rollBack = () => this.real.query("rollback").then(() => giveBack(this.real));
        if (clients.delete(this)) awaiting(this.last.then(rollBack, rollBack));
        done?.();
      }

      async query(query) {
        const send = () =>
          inRealTime(() => {
            this.last = this.real.query(query);
            return this.last;
          });
        if (hasCrashed() || !query.text?.endsWith("; commit") || !query.text.includes("noteCommit")) return send();
        const fault = atCommit();
        if (fault === "fails") throw new Error("The connection was lost before the commit.");
        const result = fault === "crashes before" ? null : await send();
        if (fault) {
          crash();
          return never;
        }
        if (++commits % 50 === 0 && !isCalm()) throw new Error("The connection was lost after the commit.");
        return result;
      }
    }
    return createStore({ ...backendOf({ Client }), close: async () => {} });
  }

  function hangUp() {
    for (const client of clients) client.end();
  }

  return { open, hangUp, awaited, close: () => Promise.all(awaited) };
}
