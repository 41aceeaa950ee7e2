import { Kysely, sql } from "kysely";
import type pg from "pg";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { applyMigrations, currentFormat, readFormat } from "./migrate.ts";
import { postgresDialect } from "./postgres-dialect.ts";
import { checkDatabaseUrl, explainOpening } from "./postgres-url.ts";
import { valueTypes } from "./postgres-values.ts";
import { commitNotes, transactions, underLocks } from "./postgres-writes.ts";
import type { Database, Tables } from "./schema.ts";
import { type Backend, createStore, type Store } from "./store.ts";

/** PostgreSQL 13 brought `pg_current_xact_id_if_assigned`. */
const oldestVersion = 13;

const alwaysFlush = `select set_config('synchronous_commit', 'on', false)
  where current_setting('synchronous_commit') = 'off'`;

/** Our queries are index lookups. A plan is kept, and one made while a table was small would read all of it later. */
const byIndex = ["enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit"].map((name) => `set ${name} = off`);

/** For a `pg.Client` of one's own, which needs a listener for "error". */
export function connectionConfig(url: string): pg.ClientConfig {
  checkDatabaseUrl(url);
  return {
    connectionString: url,
    fallback_application_name: "throughline",
    types: valueTypes,
    keepAlive: true,
    keepAliveInitialDelayMillis: limits.databaseConnectMs,
    connectionTimeoutMillis: limits.databaseConnectMs,
    query_timeout: limits.databaseAnswerMs,
    idle_in_transaction_session_timeout: limits.idleTransactionMs,
  };
}

export async function openPostgresStore(url: string): Promise<Store> {
  return createStore(await openPostgres(url));
}

export async function openPostgres(url: string): Promise<Backend> {
  await withPostgres(url, async (db) => {
    if ((await readFormat(db)) < currentFormat) await underLocks(db, undefined, bringUpToDate);
    await sql`delete from "lastCommits" where at < now() - interval '30 days'`.execute(db);
  });
  const config = { ...connectionConfig(url), max: limits.databaseConnections, idleTimeoutMillis: limits.idleProcessMs };
  const connect = (): Database =>
    new Kysely<Tables>({ dialect: postgresDialect(config, [alwaysFlush, ...byIndex].join(";")) });
  // Apart, so that writes which wait for a lock leave connections for reads.
  const [db, writer] = [connect(), connect()];
  return { db, transact: transactions(writer), close: () => writer.destroy().finally(() => db.destroy()) };
}

/** Reads the format again, since another server may have migrated while this one waited for the lock. */
export async function bringUpToDate(locked: Database): Promise<void> {
  const format = await readFormat(locked);
  if (format === currentFormat) return;
  await applyMigrations(locked, format);
  await sql.raw(commitNotes).execute(locked);
}

/** One connection to a database that suits us, for work that may take long. Errors come as words for the user. */
export async function withPostgres<T>(url: string, work: (db: Database) => Promise<T>): Promise<T> {
  const config = { ...connectionConfig(url), max: 1, query_timeout: undefined };
  const db = new Kysely<Tables>({ dialect: postgresDialect(config, alwaysFlush) });
  try {
    await checkServer(db);
    return await work(db);
  } catch (error) {
    throw explainOpening(error, url);
  } finally {
    await db.destroy();
  }
}

async function checkServer(db: Database): Promise<void> {
  const { rows } = await sql<{ encoding: string; version: number }>`select
    current_setting('server_encoding') as encoding, current_setting('server_version_num')::int / 10000 as version`.execute(
    db,
  );
  for (const { encoding, version } of rows) {
    if (version < oldestVersion)
      throw new Problem("unavailable", `PostgreSQL ${version} is too old.`, `Use ${oldestVersion} or later.`);
    if (encoding === "UTF8") continue;
    const remedy = "Make one with `createdb --encoding=UTF8 --template=template0`.";
    throw new Problem("unavailable", `The PostgreSQL database is encoded in ${encoding}, and not in UTF-8.`, remedy);
  }
}
