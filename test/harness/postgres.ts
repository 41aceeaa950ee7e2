import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import pg from "pg";
import { openPostgres } from "../../src/store/postgres/database.ts";

const debian = "/usr/lib/postgresql";
const newestFirst = existsSync(debian) ? readdirSync(debian).sort((a, b) => b - a) : [];
const places = [...process.env.PATH.split(delimiter), ...newestFirst.map((version) => join(debian, version, "bin"))];

/** The folder of PostgreSQL's programs, or undefined. Guard tests with `describe.skipIf(!hasPostgres)`. */
export const postgresPrograms = places.find((place) =>
  ["initdb", "postgres"].every((name) => existsSync(join(place, name))),
);
export const hasPostgres = postgresPrograms !== undefined;
export const postgresPassword = "dummy-database-password";

/**
 * A PostgreSQL of its own, in a temporary folder and on a free loopback port. It flushes to the disk only with
 * `fsync`: a killed process loses nothing without it. `settings` are added to its own.
 */
export async function startPostgres({ fsync = false, settings: more = {} } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "throughline-postgres-"));
  const [data, passwordFile, port] = [join(folder, "data"), join(folder, "password"), await freePort()];
  // PostgreSQL refuses to run as root.
  const idOf = (flag) => Number(execFileSync("id", [flag, "nobody"]));
  const owner = process.getuid() === 0 ? { uid: idOf("-u"), gid: idOf("-g") } : {};
  const options = { ...owner, cwd: folder, env: { LC_ALL: "C" } };
  writeFileSync(passwordFile, postgresPassword);
  if (owner.uid) for (const path of [folder, passwordFile]) chownSync(path, owner.uid, owner.gid);
  const setUp = ["-D", data, "-U", "throughline", "--pwfile", passwordFile, "-A", "password", "-E", "UTF8", "-N"];
  execFileSync(join(postgresPrograms, "initdb"), setUp, options);

  const settings = { port, fsync, listen_addresses: "127.0.0.1", unix_socket_directories: "", max_connections: 300 };
  const flags = Object.entries({ ...settings, ...more }).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  const url = `postgres://throughline:${postgresPassword}@127.0.0.1:${port}/postgres`;
  let server = null;
  const abandon = () => server?.kill("SIGQUIT");
  process.once("exit", abandon);

  const it = {
    url,
    port,
    data,
    get pid() {
      return server.pid;
    },
    newDatabase: (options) => newDatabase(options, url),
    async start() {
      const started = spawn(join(postgresPrograms, "postgres"), ["-D", data, ...flags], options);
      server = started;
      let log = "";
      started.stderr.on("data", (text) => {
        log = (log + text).slice(-4000);
      });
      while (!(await query(url, "select 1").catch(() => null))) {
        if (started.exitCode !== null) throw new Error(`PostgreSQL did not start: ${log}`);
        await delay(20);
      }
    },
    /** A fast shutdown: it ends every connection, and writes all out. */
    async stop(signal = "SIGINT") {
      const stopping = server;
      server = null;
      if (stopping?.kill(signal)) await once(stopping, "exit");
    },
    /** Ends every process at once, so that the next start must recover from the log. */
    crash: () => it.stop("SIGQUIT"),
    async restart() {
      await it.stop();
      await it.start();
    },
    async close() {
      await it.crash();
      process.off("exit", abandon);
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await it.start();
  await (await openPostgres(await newDatabase({ name: "migrated", empty: true }, url))).close();
  return it;
}

/**
 * The URL of a new database, by default in the PostgreSQL that all tests share, which none may stop. It has our tables
 * already, unless it is `empty`. `settings` are added to `create database`.
 */
export async function newDatabase(options = {}, server = process.env.TEST_POSTGRES_URL) {
  // Without a URL the driver would try its default port, where somebody's own PostgreSQL may listen.
  if (!server) throw new Error("No test PostgreSQL has been started.");
  const { empty = false, settings = "", name = `test_${randomUUID().replaceAll("-", "")}` } = options;
  await query(server, `create database ${name} template ${empty ? "template0" : "migrated"} ${settings}`);
  return new URL(`/${name}`, server).href;
}

export function dropDatabase(url) {
  return query(new URL("/postgres", url).href, `drop database ${new URL(url).pathname.slice(1)} with (force)`);
}

/** The rows of one statement, on a connection of its own. */
export async function query(url, text, values) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return (await client.query(text, values).finally(() => client.end())).rows;
}

/** Vitest calls this once, to start the shared one. */
export async function setup() {
  if (!hasPostgres) return console.warn("PostgreSQL is not installed, so the tests that need it are skipped.");
  const shared = await startPostgres();
  process.env.TEST_POSTGRES_URL = shared.url;
  return shared.close;
}

export async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}
