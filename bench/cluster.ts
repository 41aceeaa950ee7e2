import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { startInstallation } from "../test/harness/installation.ts";
import { query, startPostgres } from "../test/harness/postgres.ts";
import { printTable } from "./figures.ts";
import { interleave, printRatios, scaled } from "./ratios.ts";
import { overHttp } from "./sides.ts";

/** What PostgreSQL costs a turn, what a turn costs PostgreSQL, and how soon a dead server's chat goes on. */
export async function benchCluster(): Promise<void> {
  const postgres = await startPostgres({ fsync: true });
  const url = await postgres.newDatabase();
  const server = (env = {}) => startInstallation({ server: "child", env });
  const [alone, first] = [
    await server({ THROUGHLINE_DATABASE_URL: undefined }),
    await server({ THROUGHLINE_DATABASE_URL: url }),
  ];
  await benchFirstToken(alone, first);
  await alone.close();
  await benchLoad(first, url, postgres.pid);
  const second = await server({ THROUGHLINE_DATABASE_URL: url, ANTHROPIC_BASE_URL: first.api.url });
  await benchTakeover(first, second);
  await Promise.all([first.close(), second.close()]);
  await postgres.close();
}

async function benchFirstToken(alone, shared): Promise<void> {
  const [ours, theirs] = [await overHttp(shared, await shared.chat()), await overHttp(alone, await alone.chat())];
  const samples = await interleave(
    { ours: (round) => ours.say(`Turn ${round}`), theirs: (round) => theirs.say(`Turn ${round}`) },
    { rounds: 100, warmUps: 30, pauseMs: 120 },
  );
  for (const talker of [ours, theirs]) talker.close();
  printRatios("PostgreSQL", [["first token in a warm chat, on PostgreSQL", "the same on SQLite", samples]]);
}

async function benchLoad(t, url: string, pid: number): Promise<void> {
  const chat = await t.chat();
  const bash = { toolCalls: [{ name: "Bash", input: { command: "echo ok" } }] };
  const say = (...replies) => {
    t.api.next(...replies);
    return t.say(chat, "Go on");
  };
  await say("Ready.");
  const works: [string, number, () => Promise<unknown>][] = [
    ["An idle server, for a second", 10, () => delay(1000)],
    ["A warm turn with a short reply", 50, () => say("Done.")],
    ["The same with five tool calls", 10, () => say(bash, bash, bash, bash, bash, "Done.")],
    ["A reply that streams for ten seconds", 2, () => say({ text: "word ".repeat(100), chunkDelayMs: 100 })],
  ];
  const rows = [];
  for (const [name, count, work] of works) {
    const before = await readCounters(url, pid);
    for (let done = 0; done < scaled(count); done++) await work();
    const after = await readCounters(url, pid);
    rows.push([
      name,
      ...after.map((value, index) => Number(((value - (before[index] ?? 0)) / scaled(count)).toFixed(1))),
    ]);
  }
  printTable("What PostgreSQL does", ["For", "Commits that write", "Log, KB", "CPU, ms"], rows);
}

/** Every transaction that writes takes the next id. Reading the counters costs a connection, which is counted too. */
async function readCounters(url: string, pid: number): Promise<number[]> {
  const [{ commits, bytes }] = await query(
    url,
    `select pg_snapshot_xmax(pg_current_snapshot())::text::float8 as commits,
      (pg_current_wal_insert_lsn() - '0/0')::float8 as bytes`,
  );
  return [commits, bytes / 1000, cpuMsOfFamily(pid)];
}

/** Of a process, its children, and those that have ended. Linux counts in hundredths of a second. */
function cpuMsOfFamily(pid: number): number {
  let ticks = 0;
  for (const id of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const fields = readFileSync(`/proc/${id}/stat`, "latin1").split(") ").at(-1)?.split(" ").map(Number) ?? [];
      if (Number(id) === pid || fields[1] === pid) ticks += fields.slice(11, 15).reduce((sum, each) => sum + each);
    } catch {
      // It has just ended, and its parent counts it.
    }
  }
  return ticks * 10;
}

async function benchTakeover(dying, other): Promise<void> {
  const chat = await dying.chat();
  await dying.say(chat, "Some filler. ".repeat(30_000));
  dying.api.next({ text: "So far", stall: "after" });
  const [cut, queued] = [await dying.send(chat, "Cut short"), await dying.send(chat, "Then this")];
  while (!(await other.get(`/api/turns/${cut.id}`)).reply) await delay(50);
  const killedAt = performance.now();
  await dying.stop("SIGKILL");
  const { status, continuity } = await other.ended(queued);
  const { cache, bytes } = dying.lastRequest;
  const seconds = ((performance.now() - killedAt) / 1000).toFixed(1);
  const row = [seconds, `${status}, ${continuity.kind}/${continuity.reason}`, bytes, cache.uncachedBytes];
  printTable(
    "kill -9, with the default lease",
    ["Seconds to the next turn's end", "That turn", "Request, bytes", "Uncached"],
    [row],
  );
}
