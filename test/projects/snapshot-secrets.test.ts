import { copyFileSync, cpSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shadowPath } from "../../src/projects/checkpoints/shadow.ts";
import { bash, install } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { git, read, repository, run, summary } from "./repositories.ts";
import { changesOf, preview, quickChat, restore, tool, toStart } from "./restoring.ts";

const stores = [
  ...[".ssh/id_ed25519", ".aws/credentials", ".gnupg/private-keys-v1.d/a.key", ".netrc", ".npmrc", ".kube/config"],
  ...[".docker/config.json", ".config/gh/hosts.yml", ".config/gcloud/credentials.db", ".git-credentials"],
  ...[".claude/.credentials.json", ".claude.json", ".claude.json.backup", ".codex/auth.json", ".throughline/token"],
  ...["old/laptop/.ssh/work", "app/.npmrc", "deploy/id_rsa"],
];
const secrets = Object.fromEntries(stores.map((name) => [name, `SECRET of ${name}\n`]));

/** The content of every file in every snapshot under a data folder or a backup. */
function stored(t, folder = t.dataFolder) {
  const repositories = readdirSync(join(folder, "checkpoints")).map((name) => join(folder, "checkpoints", name));
  return repositories.map((path) => git(t, path, "cat-file", "--batch-all-objects", "--batch")).join("");
}

test("no store of credentials is in a snapshot: at any depth, tracked, edited, or as the project itself", async () => {
  const t = await install();
  const home = repository(t, { ...secrets, ".claude/settings.json": "{}", "id_rsa.pub": "public\n" });
  const chat = await quickChat(t, home);
  t.api.next(
    tool("Write", { file_path: ".netrc", content: "SECRET, new\n" }),
    bash("echo hi > note; echo x >> .npmrc"),
  );
  const turn = await t.say(chat, "Write");
  expect([read(home, ".netrc"), summary(await changesOf(t, turn))]).toEqual(["SECRET, new\n", ["added note"]]);

  t.folder({ "service.env": "SECRET", "claude/notes": "SECRET" }, t.dataFolder);
  const folders = [
    join(home, ".ssh"),
    join(home, ".config"),
    join(home, ".codex"),
    t.dataFolder,
    join(t.dataFolder, "claude"),
  ];
  for (const folder of [...folders, t.root]) await run(t, await quickChat(t, folder), "touch made");
  expect(stored(t)).toContain("public");
  expect(stored(t).match(/SECRET.*/g)).toBe(null);
});

test("snapshots of format 8 lose their credentials, also in backups, and still show and restore", async () => {
  const t = await install({ database: "sqlite", server: "none" });
  copyFileSync(
    join(import.meta.dirname, "../compatibility/data/format-8/throughline.db"),
    join(t.dataFolder, "throughline.db"),
  );
  const [{ turnId, chatId }] = await runSql(
    t,
    "select turnId, chats.id as chatId from chats join entries on entries.id = headId where trashedAt is null",
  );
  const path = t.folder({ ...secrets, "a.txt": "one\n", ".ssh/config": "one\n" });
  const shadow = shadowPath(t.dataFolder, path);
  mkdirSync(shadow, { recursive: true });
  git(t, shadow, "init", "--bare", "--template=");
  t.folder({ "info/attributes": "* -text\n" }, shadow);
  const snapshot = () => {
    git(t, path, `--git-dir=${shadow}`, "--work-tree=.", "add", "--all");
    return git(t, shadow, "write-tree");
  };
  const before = snapshot();
  t.folder({ "a.txt": "two\n", ".netrc": "SECRET, changed\n" }, path);
  const after = snapshot();
  await runSql(t, `update projects set path = '${path}'`);
  await runSql(t, "delete from checkpoints");
  await runSql(t, `insert into checkpoints values ('${turnId}', '${path}', '${before}', '${after}', 2, null, null)`);
  const [{ id: cutTurn }] = await runSql(t, `select id from turns where id <> '${turnId}' and chatId <> '${chatId}'`);
  await runSql(t, `insert into checkpoints values ('${cutTurn}', '${path}', '${before}', null, 0, null, '[]')`);
  const backup = join(t.dataFolder, "backups", "earlier");
  cpSync(join(t.dataFolder, "checkpoints"), join(backup, "checkpoints"), { recursive: true });
  expect(stored(t, backup)).toContain("SECRET, changed");

  await t.start();
  expect((stored(t) + stored(t, backup)).match(/SECRET.*/g)).toBe(null);
  const chat = { id: chatId };
  for (const id of [turnId, cutTurn]) {
    expect((await changesOf(t, { id })).files).toMatchObject([{ path: "a.txt", uncertain: true }]);
  }
  await t.delete(`/api/chats/${(await quickChat(t, t.folder())).id}`);
  await t.delete("/api/trash");
  expect((await preview(t, chat, toStart)).unticked).toEqual([{ path: "a.txt", reason: "unknown_author" }]);
  await restore(t, chat, toStart, { include: ["a.txt"] });
  expect([read(path, "a.txt"), read(path, ".netrc")]).toEqual(["one\n", "SECRET, changed\n"]);
  expect(summary(await changesOf(t, await run(t, await quickChat(t, path), "touch made")))).toEqual(["added made"]);
  expect(t.logs.filter(({ err }) => err)).toEqual([]);
});

test("an edit tool brings no ignored file of keys into a snapshot, in a repository or outside one", async () => {
  const t = await install();
  const names = [".env", "app/.env.local", "tls/server.key"];
  const files = { ".gitignore": ".env\n*.local\ntls/\n", ".env": "SECRET=old\n", ".env.example": "KEY=\n" };
  for (const path of [repository(t, files), t.folder(files)]) {
    for (const file_path of names) t.api.next(tool("Write", { file_path, content: "SECRET=new\n" }));
    t.api.next(tool("Write", { file_path: ".env.example", content: "OTHER=\n" }), "Done.");
    const turn = await t.say(await quickChat(t, path), "Write");
    expect([read(path, ".env"), summary(await changesOf(t, turn))]).toEqual([
      "SECRET=new\n",
      ["modified .env.example"],
    ]);
  }
  expect(stored(t).match(/SECRET.*/g)).toBe(null);
});
