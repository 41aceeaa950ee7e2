import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { sql } from "kysely";
import { describe, expect, onTestFinished, test } from "vitest";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { install, other } from "../harness/index.ts";
import { dropDatabase, freePort, hasPostgres, newDatabase, postgresPassword, query } from "../harness/postgres.ts";

const program = [...process.env.PATH.split(delimiter), "/usr/sbin"].map((it) => join(it, "pgbouncer")).find(existsSync);

/** Gives the URL of a new database behind a PgBouncer of its own. */
async function pooled(settings) {
  const direct = await newDatabase();
  const [folder, url] = [mkdtempSync(join(tmpdir(), "throughline-pgbouncer-")), new URL(direct)];
  const server = `host=127.0.0.1 port=${url.port} user=${url.username} password=${postgresPassword}`;
  url.port = await freePort();
  const own = ["listen_addr=127.0.0.1", `listen_port=${url.port}`, "unix_socket_dir=", "auth_type=any", ...settings];
  writeFileSync(join(folder, "ini"), ["[databases]", `* = ${server}`, "[pgbouncer]", ...own, ""].join("\n"));
  chmodSync(folder, 0o755);
  // PgBouncer refuses to run as root.
  const user = process.getuid() === 0 ? ["-u", "nobody"] : [];
  const child = spawn(program, [...user, join(folder, "ini")], { env: {}, stdio: "ignore" });
  onTestFinished(async () => {
    if (child.kill("SIGKILL")) await once(child, "exit");
    await dropDatabase(direct);
    rmSync(folder, { recursive: true });
  });
  await expect.poll(() => query(url.href, "select 1")).toHaveLength(1);
  return url.href;
}

describe.skipIf(!hasPostgres || !program)("behind PgBouncer", () => {
  test("in session mode a chat runs, also after a restart, and an idle transaction is still limited", async () => {
    const url = await pooled(["pool_mode=session"]);
    const t = await install({ env: { THROUGHLINE_DATABASE_URL: url } });
    const chat = await t.chat(undefined, { model: other });
    await t.say(chat, "One");
    await t.restart();
    await t.say(chat, "Two");
    expect(JSON.stringify(t.lastRequest)).toMatch(/One.*Two/);
    await t.stop();
    const { db, close } = await openPostgres(url);
    const { rows } = await sql`select current_setting('idle_in_transaction_session_timeout') as it`
      .execute(db)
      .finally(close);
    expect(rows[0].it).not.toBe("0");
  });

  test.each([0, 1])("transaction mode is refused with its remedy, with server_round_robin=%i", async (inTurn) => {
    const url = await pooled(["pool_mode=transaction", `server_round_robin=${inTurn}`]);
    await Promise.all([1, 2, 3].map(() => query(url, "select pg_sleep(0.05)")));
    await expect(openPostgres(url)).rejects.toThrow(/transaction or statement mode.*pool_mode = session/);
    expect(await query(url, "show enable_seqscan")).toEqual([{ enable_seqscan: "on" }]);
  });
});
