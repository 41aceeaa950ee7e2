import {
  closeSync,
  existsSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { Kysely } from "kysely";
import { expect, test } from "vitest";
import { currentFormat, migrate } from "../../src/store/migrate.ts";
import { connect } from "../../src/store/sqlite/connection.ts";
import { readSqliteFormat } from "../../src/store/sqlite/database.ts";
import { sqliteDialect } from "../../src/store/sqlite/dialect.ts";
import { verifyDatabase } from "../../src/store/verify.ts";
import { bash, how, install, other, timesSent } from "../harness/index.ts";
import { changeSqlite } from "../harness/sql.ts";
import { restoreInside } from "./backup-steps.ts";

const databaseOf = (folder) => join(folder, "throughline.db");

test("a backup taken in mid-turn restores elsewhere with its chats, files and cache, and runs nothing twice", async () => {
  const t = await install({ database: "sqlite" });
  const notebook = await t.post("/api/projects", { name: "Notes", permissions: "allow" });
  const writer = await t.chat(notebook, { model: other });
  t.api.next(bash("printf 'An idea' > ideas.md"));
  await t.say(writer, "Write it down");
  await t.post("/sign-in", { token: t.token });
  // As when a folder lies on another disk.
  renameSync(join(t.dataFolder, "checkpoints"), join(t.root, "disk"));
  symlinkSync(join(t.root, "disk"), join(t.dataFolder, "checkpoints"));
  const [chat, busy] = [await t.chat(), await t.chat(notebook, { model: other })];
  t.api.next("Noted.");
  await t.say(chat, `Remember quince. ${"Some filler. ".repeat(2000)}`);
  t.api.next({ text: "So far", stall: "after" });
  const [running, queued] = [await t.send(busy, "First"), await t.send(busy, "Second")];
  await expect.poll(async () => (await t.get(`/api/turns/${running.id}`)).reply).toBe("So far");

  const backup = join(t.root, "backup");
  expect(await t.cli(["backup", backup])).toMatchObject({ code: 0, stdout: `${backup}\n` });
  await expect(restoreInside(t, backup)).rejects.toThrow("already using the data folder");
  await t.stop();
  rmSync(join(t.root, "disk"), { recursive: true });
  t.env.THROUGHLINE_DATA = join(t.root, "elsewhere");
  expect(await t.cli(["restore", backup, "--yes"])).toMatchObject({ code: 0, stdout: "Restored.\n" });
  await t.start();

  expect([(await t.ended(running)).status, (await t.ended(queued)).status]).toEqual(["interrupted", "stopped"]);
  const { path } = await t.get(`/api/projects/${notebook.id}`);
  expect([path.startsWith(t.env.THROUGHLINE_DATA), readFileSync(join(path, "ideas.md"), "utf8")]).toEqual([
    true,
    "An idea",
  ]);
  expect((await t.get(`/api/chats/${writer.id}/changes`)).files).toMatchObject([{ path: "ideas.md" }]);
  expect((await t.get("/api/devices")).items).toEqual([]);
  expect(how(await t.say(chat, "Which fruit?"))).toBe("done rebuild/transcript_missing");
  expect(timesSent(t.lastRequest, "Remember quince")).toBe(1);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  expect(t.api.requests).toHaveLength(5);
});

test.each([
  ["emptied", (file) => truncateSync(file)],
  ["cut in half", (file) => truncateSync(file, readFileSync(file).length / 2)],
])("a database that was %s is reported and kept, and a restore sets it aside", async (_, damage) => {
  const t = await install({ database: "sqlite" });
  const chat = await t.chat();
  const { path } = await t.post("/api/backups", { files: false });
  await t.stop();
  damage(databaseOf(t.dataFolder));
  const damaged = readFileSync(databaseOf(t.dataFolder));
  await expect(t.start()).rejects.toThrow(/is damaged.*restore/);

  const { replaced } = await restoreInside(t, path);
  expect(readFileSync(databaseOf(replaced)).equals(damaged)).toBe(true);
  await t.start();
  expect((await t.get(`/api/chats/${chat.id}`)).id).toBe(chat.id);
});

test("verify passes real data, names each kind of damage, and keeps a damaged backup from being restored", async () => {
  const t = await install({ database: "sqlite" });
  const chat = await t.chat(undefined, { model: other });
  const file = await t.post("/api/files?name=a.txt", new TextEncoder().encode("Attached"));
  await t.say(chat, "Some words", { files: [file] });
  await t.say(chat, "More words");
  const { id } = await t.post("/api/imports", { path: join(import.meta.dirname, "../history/fixtures") });
  await t.get(`/api/imports/${id}?wait=50`);
  await t.get("/api/search?q=words");
  expect(await t.post("/api/verifications")).toMatchObject({ ok: true });

  const failing = async (damage) => {
    const { path } = await t.post("/api/backups");
    damage(databaseOf(path));
    const { checks } = await verifyDatabase(path);
    return [path, checks.flatMap(({ name, faults }) => (faults.length > 0 ? name : []))];
  };
  const sql = (statement) => (path) => changeSqlite(path, `pragma foreign_keys = off; ${statement}`);
  const damages = [
    ["update entries set parentId = 'gone' where depth = 3", "log"],
    ["update chats set headId = 'gone'", "log"],
    ["delete from events where id = 2", "log"],
    ["delete from searchText where rowid = (select max(id) from searchDocuments)", "search"],
    ["delete from searchDocuments", "search"],
    ["update files set content = x'00'", "attachments"],
    ["delete from files", "attachments"],
    ["delete from projects", "database"],
  ];
  for (const [statement, check] of damages)
    expect([statement, (await failing(sql(statement)))[1]]).toEqual([statement, [check]]);

  const [path, failed] = await failing((database) => {
    const reader = connect(database);
    const [{ page }] = reader
      .prepare("select rootpage as page from sqlite_schema where name = 'entriesOfTurn'")
      .all([]);
    reader.close();
    const handle = openSync(database, "r+");
    writeSync(handle, Buffer.alloc(4096, "x"), 0, 4096, (page - 1) * 4096);
    closeSync(handle);
  });
  expect(failed).toContain("database");
  expect(await t.cli(["verify", path])).toMatchObject({ code: 1, stdout: expect.stringContaining("FAIL  database") });
  await t.stop();
  await expect(restoreInside(t, path)).rejects.toThrow("Nothing was changed");
});

test("the database is backed up before it is migrated, and only then", async () => {
  const t = await install({ database: "sqlite", server: "none" });
  const old = new Kysely({ dialect: sqliteDialect(() => connect(databaseOf(t.dataFolder))) });
  await migrate(old, 0, currentFormat - 1).finally(() => old.destroy());
  await t.start();
  await t.restart();
  const { items } = await t.get("/api/backups");
  expect(await Promise.all(items.map(({ path }) => readSqliteFormat(path)))).toEqual([currentFormat - 1]);
  expect([await readSqliteFormat(t.dataFolder), existsSync(`${databaseOf(t.dataFolder)}.new`)]).toEqual([
    currentFormat,
    false,
  ]);
  await t.stop();
  await expect(restoreInside(t, items[0].path)).resolves.toMatchObject({ replaced: expect.any(String) });
});
