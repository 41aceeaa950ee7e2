import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { verify } from "../../src/operations/backups.ts";
import { moveToPostgres } from "../../src/setup/move.ts";
import { how, install, other, timesSent } from "../harness/index.ts";
import { hasPostgres, newDatabase, postgresPassword, query } from "../harness/postgres.ts";
import { changeSqlite } from "../harness/sql.ts";
import { backUpInside, restoreInside } from "../trust/backup-steps.ts";

const title = "Odd \uffff0041 \u{1f600}";
const refusal = (text) => ({ name: "Problem", message: expect.stringContaining(text) });

async function withHistory(options) {
  const t = await install(options);
  const chat = await t.chat(undefined, { model: other, title });
  const file = await t.post("/api/files?name=notes.txt", "Attached words");
  t.api.next("Noted.");
  const turn = await t.say(chat, "The zeppelin \0 has \ud83d landed", { files: [file] });
  await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id });
  return { t, chat };
}

async function allOf(t, chat) {
  const paths = ["chats", `chats/${chat.id}/messages`, `chats/${chat.id}/turns`, "search?q=zeppel", "stats"];
  return Promise.all(paths.map((path) => t.get(`/api/${path}`)));
}

function bytesOf(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return paths.map((path) => [path, createHash("sha256").update(readFileSync(path)).digest("hex")]);
}

describe.skipIf(!hasPostgres)("between the databases", () => {
  test("migrate moves an installation that was killed, leaves its folder as it is, and the chat goes on", async () => {
    const { t, chat } = await withHistory({ database: "sqlite", server: "child" });
    const [shown, url] = [await allOf(t, chat), await newDatabase({ empty: true })];
    const migrate = () => moveToPostgres(t.dataFolder, url, () => {});
    await expect(migrate()).rejects.toMatchObject(refusal("already using the data folder"));
    await t.stop("SIGKILL");
    const before = bytesOf(t.dataFolder);

    const moved = await t.cli(["migrate", "--to", url]);
    expect(moved).toMatchObject({ code: 0, stdout: expect.stringContaining("Chats: 2") });
    expect(JSON.stringify(moved)).not.toContain(postgresPassword);
    await expect(migrate()).rejects.toMatchObject(refusal("is not empty"));
    expect(bytesOf(t.dataFolder)).toEqual(before);
    expect(await query(url, `select * from "searchQueue"`)).toEqual([]);

    t.env.THROUGHLINE_DATABASE_URL = url;
    await t.start("inside");
    expect(await allOf(t, chat)).toEqual(shown);
    expect(how(await t.say(chat, "And then?"))).toMatch(/^done/);
    expect([timesSent(t.lastRequest, "zeppelin"), timesSent(t.lastRequest, "Attached words")]).toEqual([1, 1]);

    await t.stop();
    t.env.THROUGHLINE_DATABASE_URL = undefined;
    await expect(t.start("inside")).rejects.toThrow("chats are in the PostgreSQL database");
    await expect(backUpInside(t)).rejects.toMatchObject(refusal("Set THROUGHLINE_DATABASE_URL"));
    rmSync(join(t.dataFolder, "uses-postgres"));
    await t.start("inside");
    expect(await allOf(t, chat)).toEqual(shown);
  });

  test("a move that fails halfway leaves the target empty", async () => {
    const { t } = await withHistory({ database: "sqlite" });
    await t.stop();
    changeSqlite(join(t.dataFolder, "throughline.db"), "update turns set attempts = 'many'");
    const url = await newDatabase({ empty: true });
    expect(await t.cli(["migrate", "--to", url])).toMatchObject({ code: 2, stderr: expect.stringContaining("many") });
    expect(await query(url, "select tablename from pg_tables where schemaname = 'public'")).toEqual([]);
  });

  test("a backup of PostgreSQL is restored to SQLite or to an empty PostgreSQL, and never over chats", async () => {
    const { t, chat } = await withHistory({ database: "postgres" });
    const shown = await allOf(t, chat);
    const { path } = await t.post("/api/backups", {});
    expect(await verify({ dataFolder: path })).toMatchObject({ ok: true });
    await t.stop();
    expect((await t.cli(["restore", "--yes", path])).stderr).toContain("is not empty");

    for (const database of ["sqlite", "postgres"]) {
      const elsewhere = await install({ database, server: "none" });
      await restoreInside(elsewhere, path);
      expect(existsSync(join(elsewhere.dataFolder, "throughline.db"))).toBe(database === "sqlite");
      await elsewhere.start();
      expect(await allOf(elsewhere, chat)).toEqual(shown);
    }
  });

  test("verify names each kind of fault in PostgreSQL", async () => {
    const { t, chat } = await withHistory({ database: "postgres" });
    await allOf(t, chat);
    expect(await t.post("/api/verifications")).toMatchObject({ ok: true });
    await query(
      t.env.THROUGHLINE_DATABASE_URL,
      `set session_replication_role = replica; delete from projects; delete from events where id = 1;
      update entries set message = '{', depth = 9 where message like '{"role":"assistant"%';
      delete from "searchDocuments" where "chatId" is null; delete from "searchText"; update files set content = 'x'`,
    );
    const { code, stdout } = await t.cli(["verify"]);
    const faults = ["missing row of projects", "gap in its events", "unreadable message", "lost its parent"];
    const more = ["neither indexed nor waiting", "is not in the index", "is not what was stored"];
    expect([code, [...faults, ...more].filter((fault) => !stdout.includes(fault))]).toEqual([1, []]);
  });
});
