import { Kysely, sql } from "kysely";
import type pg from "pg";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { applyMigrations, currentFormat, readFormat } from "../migrate.ts";
import type { Database, Tables } from "../schema/tables.ts";
import { type Backend, createStore, type Store } from "../store.ts";
import { postgresDialect } from "./dialect.ts";
import { requireOwnSession } from "./pooler.ts";
import { checkDatabaseUrl, explainOpening, nameOfDatabase } from "./url.ts";
import { valueTypes } from "./values.ts";
import { jsonValid } from "./verify.ts";
import { commitNotes, transactions, underLocks } from "./writes.ts";

/** PostgreSQL 13 brought `pg_current_xact_id_if_assigned`. */
const oldestVersion = 13;

/** PgBouncer refuses a connection that has this among its startup parameters. */
const idleTimeout = `set idle_in_transaction_session_timeout = ${limits.idleTransactionMs}`;

const alwaysFlush = `select set_config('synchronous_commit', 'on', false)
  where current_setting('synchronous_commit') = 'off'`;

/** Our queries are index lookups. A plan is kept, and one made while a table was small would read all of it later. */
const byIndex = ["enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit"].map((name) => `set ${name} = off`);

/** The settings for a `pg.Client` of the caller's own, which needs a listener for "error". */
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
  return backendOf(connectionConfig(url));
}

export function backendOf(client: pg.PoolConfig): Backend {
  const config = { ...client, max: limits.databaseConnections, idleTimeoutMillis: limits.idleProcessMs };
  const connect = (): Database =>
    new Kysely<Tables>({ dialect: postgresDialect(config, [idleTimeout, alwaysFlush, ...byIndex].join(";")) });
  // The pools are separate, so that writes which wait for a lock leave connections for reads.
  const [db, writer] = [connect(), connect()];
  // Every commit is flushed already.
  return {
    db,
    transact: transactions(writer),
    flush: async () => {},
    close: () => writer.destroy().finally(() => db.destroy()),
  };
}

/** Reads the format again, since another server may have migrated while this one waited for the lock. */
export async function bringUpToDate(locked: Database): Promise<void> {
  const format = await readFormat(locked);
  if (format === currentFormat) return;
  await applyMigrations(locked, format);
  await sql.raw(`${commitNotes}; ${jsonValid}`).execute(locked);
}

/** Opens one connection to a database that suits us, for work that may take long. Errors come worded for the user. */
export async function withPostgres<T>(url: string, work: (db: Database) => Promise<T>): Promise<T> {
  const config = { ...connectionConfig(url), max: 1, query_timeout: undefined };
  const db = new Kysely<Tables>({ dialect: postgresDialect(config, `${idleTimeout}; ${alwaysFlush}`) });
  try {
    await requireOwnSession(connectionConfig(url));
    await checkServer(db);
    return await work(db);
  } catch (error) {
    throw explainOpening(error, url);
  } finally {
    await db.destroy();
  }
}

/** This is for long reading, which must see one moment and may hold up no server. */
export function inSnapshot<T>(url: string, read: (db: Database) => Promise<T>): Promise<T> {
  return withPostgres(url, (db) =>
    db.transaction().execute(async (snapshot) => {
      const settings = "set transaction isolation level repeatable read, read only";
      await sql.raw(`${settings}; set local idle_in_transaction_session_timeout = 0`).execute(snapshot);
      if ((await readFormat(snapshot)) === currentFormat) return read(snapshot);
      const detail = `The PostgreSQL database ${nameOfDatabase(url)} is empty, or in an older format.`;
      throw new Problem("unavailable", detail, "Start this Throughline on it first, or use `pg_dump`.");
    }),
  );
}

/** Throws what opening the database would, and changes nothing. */
export function describePostgres(url: string): Promise<string> {
  return withPostgres(url, async (db) => {
    const isEmpty = (await readFormat(db)) === 0;
    const mayCreate = sql`select where has_schema_privilege(current_schema(), 'create')`;
    if (!isEmpty || (await mayCreate.execute(db)).rows.length > 0)
      return nameOfDatabase(url) + (isEmpty ? " will get its tables on the first start" : "");
    throw new Problem(
      "unavailable",
      "The URL's user may not make tables.",
      "Make that user the owner of the database.",
    );
  });
}

async function checkServer(db: Database): Promise<void> {
  const facts = sql<{ encoding: string; version: number }>`select current_setting('server_encoding') as encoding,
    current_setting('server_version_num')::int / 10000 as version`;
  const { rows } = await facts.execute(db);
  for (const { encoding, version } of rows) {
    if (version < oldestVersion)
      throw new Problem("unavailable", `PostgreSQL ${version} is too old.`, `Use ${oldestVersion} or later.`);
    if (encoding === "UTF8") continue;
    const remedy = "Make one with `createdb --encoding=UTF8 --template=template0`.";
    throw new Problem("unavailable", `The PostgreSQL database is encoded in ${encoding}, and not in UTF-8.`, remedy);
  }
}
