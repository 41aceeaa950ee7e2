import pg from "pg";
import { backendOf, connectionConfig } from "../../src/store/postgres/database.ts";
import { createStore } from "../../src/store/store.ts";
import { dropDatabase, startPostgres } from "../harness/postgres.ts";

/** A real PostgreSQL, with a database for each seed. Its answers come in real time, so a seed's course may vary. */
export async function simulatedPostgres() {
  const server = await startPostgres();
  return { newDatabase: async () => databaseAt(await server.newDatabase()), close: server.close };
}

function databaseAt(url) {
  const clients = new Set();
  const awaited = new Set();
  let commits = 0;

  /** The same harm as in disk.ts. A commit that fails loses its connection, and every 50th of the rest its answer. */
  function open({ atCommit, crash, hasCrashed }) {
    const never = new Promise(() => {});
    async function inRealTime(ask) {
      if (hasCrashed()) return never;
      const answer = ask();
      const settled = answer.catch(() => {});
      awaited.add(settled);
      await settled;
      awaited.delete(settled);
      return hasCrashed() ? never : answer;
    }

    class Client extends pg.Client {
      connect(done) {
        clients.add(this);
        inRealTime(() => super.connect()).then(() => done(), done);
      }

      async query(query) {
        const send = () => inRealTime(() => super.query(query));
        if (hasCrashed() || !query.text?.endsWith("; commit") || !query.text.includes("noteCommit")) return send();
        const fault = atCommit();
        if (fault === "fails") throw new Error("The connection was lost before the commit.");
        const result = fault === "crashes before" ? null : await send();
        if (fault) {
          crash();
          return never;
        }
        if (++commits % 50 === 0) throw new Error("The connection was lost after the commit.");
        return result;
      }
    }
    return createStore({ ...backendOf({ ...connectionConfig(url), Client }), close: async () => {} });
  }

  function hangUp() {
    for (const client of clients) client.connection.stream.destroy();
    clients.clear();
  }

  return { open, hangUp, awaited, close: () => dropDatabase(url) };
}
