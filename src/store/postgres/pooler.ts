import pg from "pg";
import { Problem } from "../../chat/problem.ts";
import { Unreachable } from "../trouble.ts";

/**
 * Refuses a pooler that lends a connection for one transaction only, where `LISTEN` would hear nothing. It runs before
 * any `SET`, which such a pooler would pass on to its other clients.
 */
export async function requireOwnSession(config: pg.ClientConfig): Promise<void> {
  if (!(await sharesSessions(config))) return;
  throw new Problem(
    "unavailable",
    "The database URL leads to a pooler in transaction or statement mode, which loses LISTEN and prepared statements.",
    "Set PgBouncer's `pool_mode = session` for this database, or use your host's session or direct address.",
  );
}

async function sharesSessions(config: pg.ClientConfig): Promise<boolean> {
  const clients: pg.Client[] = [];
  const connect = async (): Promise<pg.Client> => {
    const client = new pg.Client(config).on("error", () => {});
    clients.push(client);
    await client.connect();
    return client;
  };
  const backendOf = async (client: pg.Client): Promise<number> =>
    Number((await client.query("select pg_backend_pid() as id")).rows[0].id);
  try {
    const first = await connect();
    const backend = await backendOf(first);
    // A pooler greets its client with an id of its own making.
    if (backend === Object(first).processID) return false;
    // Such a pooler lends either the next connection in turn, or the one that it got back last.
    return (await backendOf(first)) !== backend || (await backendOf(await connect())) === backend;
  } catch (error) {
    throw new Unreachable(error);
  } finally {
    for (const client of clients) client.end().catch(() => {});
  }
}
