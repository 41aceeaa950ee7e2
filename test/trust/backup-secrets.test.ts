import { existsSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { Kysely } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { migrate } from "../../src/store/migrate.ts";
import { connect } from "../../src/store/sqlite/connection.ts";
import { createDatabase } from "../../src/store/sqlite/database.ts";
import { sqliteDialect } from "../../src/store/sqlite/dialect.ts";
import { signed } from "../automation/receiver.ts";
import { bash, install, other } from "../harness/index.ts";
import { dropDatabase, newDatabase } from "../harness/postgres.ts";
import { backUpInside, restoreInside } from "./backup-steps.ts";

const secretPart = "q7xw93kfj2m8zp4vn6tb1hc5";
const key = `sk-dummy-${secretPart}`;

/** The part is a word of its own, so the search index would hold it too. */
function filesWithKey(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return paths.filter((path) => readFileSync(path).includes(secretPart.slice(4))).map((path) => relative(folder, path));
}

test("a backup holds no key, and a restore puts back only one that is still in use", async () => {
  const t = await install({ database: "sqlite", env: { ANTHROPIC_API_KEY: key } });
  const notebook = await t.post("/api/projects", { name: "Notes", permissions: "allow" });
  const settings = join(notebook.path, "settings.txt");
  writeFileSync(settings, `KEY=${key}\n`);
  const chat = await t.chat(notebook);
  const file = await t.post("/api/files?name=a.txt", new TextEncoder().encode(`Attached: ${key}`));
  t.api.next(bash("cat settings.txt; echo more > other.txt"), `It is ${key}.`);
  await t.say(chat, `Is it ${key}? ${"Some filler. ".repeat(2000)}`, { files: [file] });
  await t.get("/api/search?q=filler");
  writeFileSync(join(t.dataFolder, "service.log"), `Open /?token=${key}`);
  await t.stop();

  // The shell of a backup may lack the server's keys.
  const backup = await backUpInside({ env: { ...t.env, ANTHROPIC_API_KEY: "" } }, join(t.root, "backup"));
  expect([filesWithKey(backup), readdirSync(join(backup, "checkpoints"))]).toEqual([[], []]);
  const { replaced } = await restoreInside(t, backup);
  expect(filesWithKey(replaced)).toEqual([relative(t.dataFolder, settings)]);
  expect(readFileSync(settings, "utf8")).toBe(`KEY=${key}\n`);
  await t.start();
  expect(await t.post("/api/verifications")).toMatchObject({ ok: true });
  expect((await t.get("/api/search?q=filler")).items.map(({ kind }) => kind)).toEqual(["title", "prompt"]);
  expect((await t.get(`/api/chats/${chat.id}/changes`)).files).toMatchObject([{ path: "other.txt" }]);
  await t.say(chat, "Go on");
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  await t.stop();

  // The last release put these into its backups.
  writeFileSync(join(backup, "service.env"), `ANTHROPIC_API_KEY=${key}`);
  writeFileSync(join(backup, "token"), "an-older-token-0123456789");
  t.env.ANTHROPIC_API_KEY = "sk-dummy-the-key-after-rotation";
  writeFileSync(join(t.dataFolder, "service.env"), `ANTHROPIC_API_KEY=${t.env.ANTHROPIC_API_KEY}`);
  writeFileSync(settings, "KEY=another\n");
  const { code, stdout } = await t.cli(["restore", backup, "--yes", "--json"]);
  expect([code, JSON.parse(stdout)]).toMatchObject([
    0,
    { filesWithoutKey: [relative(t.dataFolder, settings)], replaced: expect.any(String), ended: { tokens: [] } },
  ]);
  expect([readFileSync(settings, "utf8"), existsSync(join(t.dataFolder, "token"))]).toEqual(["KEY=\n", false]);
  expect(readFileSync(join(t.dataFolder, "service.env"), "utf8")).toContain("after-rotation");
  expect(filesWithKey(join(t.dataFolder, "backups")).filter((path) => !path.endsWith("settings.txt"))).toEqual([]);
  expect(filesWithKey((await t.cli(["backup"])).stdout.trim())).toEqual([]);
});

test("the backup before a migration holds no key", async () => {
  const t = await install({ database: "sqlite", server: "none", env: { OPENAI_API_KEY: key } });
  const old = new Kysely({ dialect: sqliteDialect(() => connect(join(t.dataFolder, "throughline.db"))) });
  await migrate(old, 0, 8);
  await old
    .insertInto("files")
    .values({ hash: "h", content: Buffer.from(key) })
    .execute();
  await old.destroy();
  await t.start();
  const [{ path }] = (await t.get("/api/backups")).items;
  expect(filesWithKey(path)).toEqual([]);
});

async function intoNewDatabase(t) {
  const url = await newDatabase();
  onTestFinished(() => t.stop().then(() => dropDatabase(url)));
  t.env.THROUGHLINE_DATABASE_URL = url;
}

const places = [
  ["in place", "sqlite", true, () => {}],
  ["over a damaged database", "sqlite", true, (t) => truncateSync(join(t.dataFolder, "throughline.db"))],
  ["to another folder", "sqlite", true, (t) => Object.assign(t.env, { THROUGHLINE_DATA: join(t.root, "new") })],
  ["where the data folder is lost", "sqlite", false, (t) => rmSync(t.dataFolder, { recursive: true })],
  [
    "from PostgreSQL over the SQLite file that was left behind",
    "postgres",
    true,
    async (t) => {
      await createDatabase(join(t.dataFolder, "throughline.db"));
      rmSync(join(t.dataFolder, "uses-postgres"));
      t.env.THROUGHLINE_DATABASE_URL = "";
    },
  ],
  [
    "to a new PostgreSQL database, after a crash",
    "postgres",
    true,
    (t) => {
      rmSync(join(t.dataFolder, "credentials-at-stop"), { force: true });
      return intoNewDatabase(t);
    },
  ],
];

test.each(places)("a restore %s revives nothing that was revoked", async (_, database, isKnown, happen) => {
  const t = await install({ database });
  const project = await t.project();
  const addToken = (name) => t.post("/api/tokens", { name });
  const addChannel = (name) => t.post("/api/channels", { name, url: `http://127.0.0.1:1/${name}`, kinds: ["budget"] });
  const [good, revoked, removed] = [await addToken("good"), await addToken("revoked"), await addChannel("removed")];
  await addChannel("kept");
  const settings = { name: "hook", prompt: "Go", webhook: true, model: other };
  const trigger = await t.post(`/api/projects/${project.id}/triggers`, settings);
  const backup = await backUpInside(t, join(t.root, "backup"));
  await t.delete(`/api/tokens/${revoked.id}`);
  await t.delete(`/api/channels/${removed.id}`);
  const [later, rotated] = [await addToken("later"), await t.post(`/api/triggers/${trigger.id}/secret`)];
  await t.stop();
  await happen(t);

  const { ended } = await restoreInside(t, backup);
  await t.start();
  const works = async ({ secret }) =>
    (await t.request("GET", "/api/projects", undefined, { authorization: `Bearer ${secret}` })).status === 200;
  const fires = async ({ secret }) =>
    (await t.request("POST", `/hooks/${trigger.id}`, "{}", signed(secret, "{}"))).status === 202;
  expect([await works(revoked), await fires(trigger)]).toEqual([false, false]);
  expect([await works(good), await works(later), await fires(rotated)]).toEqual([isKnown, isKnown, isKnown]);
  expect((await t.get("/api/channels")).items.map(({ name }) => name)).toEqual(isKnown ? ["kept"] : []);
  expect(ended.tokens.sort()).toEqual(isKnown ? ["revoked"] : ["good", "revoked"]);
});
