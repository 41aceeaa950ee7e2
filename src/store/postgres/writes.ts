import { createHash, randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { CompiledQuery, sql } from "kysely";
import { limits } from "../../chat/limits.ts";
import type { Database } from "../schema/tables.ts";
import type { Backend } from "../store.ts";
import { UnansweredCommit, Unreachable } from "../trouble.ts";
import { writeOrder } from "./write-order.ts";

/** The first half of each advisory lock's key. They spell "Thr" and a number, to keep clear of other programs' keys. */
const [installationLock, scopeLock] = [0x54687200, 0x54687201];

/** Writes under one lock exclude each other, and a write with none excludes all. */
function begin(lock: string | undefined): string {
  const scope = lock === undefined ? null : createHash("sha256").update(lock).digest().readUInt32BE() >>> 1;
  const locks =
    scope === null
      ? `pg_advisory_xact_lock(${installationLock}, 0)`
      : `pg_advisory_xact_lock_shared(${installationLock}, 0), pg_advisory_xact_lock(${scopeLock}, ${scope})`;
  return `begin isolation level read committed; select ${locks}`;
}

/**
 * Ends the connections that hold these locks and have long waited for their client. PostgreSQL does so itself between
 * statements, but not for a server that froze in the middle of a large one.
 */
export async function endStalledWriters(db: Database): Promise<void> {
  await sql`select pg_terminate_backend(pid) from pg_stat_activity
    where datname = current_database() and usename = current_user and wait_event_type = 'Client'
    and state_change < clock_timestamp() - ${limits.idleTransactionMs}::float8 * interval '1 ms'
    and pid in (select pid from pg_locks where locktype = 'advisory' and granted and classid = ${installationLock})`.execute(
    db,
  );
}

/** Runs `work` under the locks of a scope or of the installation. `commit` is sent if it succeeds. */
export function underLocks<T>(
  db: Database,
  lock: string | undefined,
  work: (connection: Database) => Promise<T>,
  commit = (): string => "commit",
): Promise<T> {
  return db.connection().execute(async (connection) => {
    const run = (statements: string): Promise<unknown> => connection.executeQuery(CompiledQuery.raw(statements));
    try {
      await run(begin(lock));
      const result = await work(connection);
      await run(commit());
      return result;
    } catch (error) {
      await run("rollback").catch(() => {});
      throw error;
    }
  });
}

/**
 * A commit whose answer is lost may have happened or not. So each leaves its number in a row, which tells afterwards.
 * `pg_xact_status` cannot: after a crash, the id of a transaction that never reached the disk is given to another.
 */
export function transactions(db: Database): Backend["transact"] {
  const inOrder = writeOrder();
  const idleWriters: string[] = [];
  let commits = 0;

  return async <T>(work: (db: Database) => Promise<T>, { lock, retryUntil }: Parameters<Backend["transact"]>[1]) => {
    const serial = ++commits;
    let sent: { writer: string; result: T } | undefined;
    const noteResult = async (connection: Database): Promise<T> => {
      const result = await work(connection);
      sent = { writer: idleWriters.pop() ?? randomUUID(), result };
      return result;
    };
    // After a statement that failed, `commit` alone would roll back and report no error. This statement fails instead.
    const commit = (): string => `select "noteCommit"('${sent?.writer}', ${serial}); commit`;
    try {
      return await inOrder(lock, () => underLocks(db, lock, noteResult, commit));
    } catch (error) {
      if (!sent || !(error instanceof Unreachable)) throw error;
      if ((await lastCommitOf(sent.writer, lock, retryUntil)) === serial) return sent.result;
      throw error;
    } finally {
      if (sent) idleWriters.push(sent.writer);
    }
  };

  /** The locks are free only once the transaction in doubt has ended, one way or the other. */
  async function lastCommitOf(writer: string, lock?: string, retryUntil?: AbortSignal): Promise<number | undefined> {
    const query = CompiledQuery.raw(`select serial from "lastCommits" where writer = $1`, [writer]);
    for (;;) {
      try {
        const { rows } = await underLocks(db, lock, (locked) => locked.executeQuery<{ serial: number }>(query));
        return rows[0]?.serial;
      } catch (error) {
        if (!retryUntil || retryUntil.aborted || !(error instanceof Unreachable)) throw new UnansweredCommit(error);
      }
      await delay(limits.storeRetryMs, null, { signal: retryUntil }).catch(() => {});
    }
  }
}

export const commitNotes = `
  create table if not exists "lastCommits" (writer text primary key, serial bigint not null, at timestamptz not null);
  create or replace function "noteCommit"(text, bigint) returns void language plpgsql as $$ begin
    if pg_current_xact_id_if_assigned() is null then return; end if;
    insert into "lastCommits" values ($1, $2, now()) on conflict (writer) do update set serial = $2, at = now();
  end $$`;
