import { chmodSync, existsSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { shadowPath } from "../../src/projects/checkpoints/shadow.ts";
import { bash, claude, how, install, other, timesSent } from "../harness/index.ts";
import { fingerprint, git, read, repository, run, summary } from "./repositories.ts";
import { changesOf, preview, quickChat, restore } from "./restoring.ts";

test("turns show their changes, a rewind restores them, and the user's repository is never written", async () => {
  const t = await install();
  const path = repository(t, { "a.txt": "one\n", "b.txt": "bee\n" });
  t.folder({ "a.txt": "stashed\n" }, path);
  git(t, path, "stash");
  t.folder({ "staged.txt": "staged\n" }, path);
  git(t, path, "add", "staged.txt");
  const untouched = fingerprint(join(path, ".git"));
  const chat = await t.chat(await t.project({ path }));

  const first = await run(t, chat, "echo two >> a.txt");
  t.folder({ "mine.txt": "by hand\n" }, path);
  const second = await run(t, chat, "echo three >> a.txt; rm b.txt; mkdir new; echo sea > new/c.txt");

  expect((await changesOf(t, first)).files).toMatchObject([
    { path: "a.txt", status: "modified", lines: { added: 1, removed: 0 }, patch: "@@ -1 +1,2 @@\n one\n+two\n" },
  ]);
  const total = await t.get(`/api/chats/${chat.id}/changes`);
  expect(summary(total)).toEqual(["modified a.txt", "deleted b.txt", "added new/c.txt"]);
  expect(total.files[0].lines).toEqual({ added: 2, removed: 0 });
  expect((await t.get(`/api/chats/${chat.id}/checkpoints`)).items).toMatchObject([
    { turnId: first.id, files: 1 },
    { turnId: second.id, files: 3 },
  ]);

  const to = { afterTurn: first.id };
  expect(summary(await preview(t, chat, to))).toEqual(["modified a.txt", "added b.txt", "deleted new/c.txt"]);
  expect(read(path, "a.txt")).toBe("one\ntwo\nthree\n");
  expect(await restore(t, chat, to)).toMatchObject({ files: 3, skipped: [] });
  expect([read(path, "a.txt"), read(path, "b.txt"), read(path, "mine.txt")]).toEqual([
    "one\ntwo\n",
    "bee\n",
    "by hand\n",
  ]);
  expect(existsSync(join(path, "new"))).toBe(false);
  expect(how(await t.say(chat, "Go on"))).toBe("done fork/branch_diverged");
  expect(timesSent(t.lastRequest, "echo three")).toBe(0);

  await restore(t, chat, { afterTurn: second.id });
  expect([read(path, "a.txt"), read(path, "new/c.txt")]).toEqual(["one\ntwo\nthree\n", "sea\n"]);
  await t.get(`/api/projects/${chat.projectId}/status`);
  expect(fingerprint(join(path, ".git"))).toEqual(untouched);
  expect(t.refusals()).toEqual([]);
});

test.each([claude, other])(
  "on %s, text streams before the checkpoint, and an edit that needs no approval waits for it",
  async (model) => {
    const t = await install();
    // A git that waits to be let go stands for a large folder.
    const bin = t.folder({
      git: '#!/bin/sh\ntouch "$HOME/asked"\nuntil [ -e "$HOME/go" ] || [ ! -d "$HOME" ]; do sleep 0.05; done\nPATH=$(echo "$PATH" | cut -d: -f2-) exec git "$@"\n',
    });
    chmodSync(join(bin, "git"), 0o755);
    t.env.PATH = `${bin}:${t.env.PATH}`;
    await t.restart();
    const path = t.folder({ ".claude/settings.json": '{"disableAllHooks": true}' });
    const project = await t.project({ path, permissions: "acceptEdits" });
    const chat = await t.chat(project, { model });
    const events = await t.follow(`/api/chats/${chat.id}/events`);
    const file = join(project.path, "note.txt");
    t.folder({ go: "" }, t.home);
    await t.say(chat, "Only talk");
    expect(existsSync(join(t.dataFolder, "checkpoints"))).toBe(false);

    for (const name of ["go", "asked"]) rmSync(join(t.home, name), { force: true });
    t.api.next(
      { text: "Writing.", toolCalls: [{ name: "Write", input: { file_path: file, content: "hi\n" } }] },
      "Done.",
    );
    const turn = await t.send(chat, "Write");
    await expect.poll(events.text).toContain("Writing.");
    await expect
      .poll(() => existsSync(join(t.dataFolder, "checkpoints")) && existsSync(join(t.home, "asked")))
      .toBe(true);
    expect(existsSync(file)).toBe(false);
    t.folder({ go: "" }, t.home);
    await t.ended(turn);
    expect(summary(await changesOf(t, turn))).toEqual(["added note.txt"]);
  },
);

test("a folder with no git is restored byte for byte, with modes, links and any name", async () => {
  const t = await install();
  const odd = { "-rf": "dash\n", "sp ace*\n.txt": "odd\n", "日本語.md": "\ufeffa\r\nb\r\n", "dir/in.txt": "in\n" };
  const path = t.folder({ ...odd, ".gitattributes": "* text=auto eol=lf\n", "data.bin": Buffer.from([0, 1, 255]) });
  symlinkSync("data.bin", join(path, "link"));
  const before = fingerprint(path);
  const chat = await quickChat(t, path);
  const turn = await run(
    t,
    chat,
    "rm -r -- -rf sp* *.md dir link; echo x > dir; echo y > link; printf '\\0z' > data.bin; chmod +x .gitattributes; echo l > $(printf 'caf\\351')",
  );

  const { files } = await changesOf(t, turn);
  const byPath = Object.fromEntries(files.map((file) => [file.path, file]));
  expect(byPath["data.bin"]).toMatchObject({ lines: null, patch: "" });
  expect(byPath["sp ace*\n.txt"].patch).toContain("-odd");
  expect(byPath.link.patch).toMatch(/-data\.bin.*\+y/s);
  expect(summary(await t.get(`/api/turns/${turn.id}/changes?path=-rf`))).toEqual(["deleted -rf"]);
  await restore(t, chat, { afterEntry: null });
  expect(fingerprint(path)).toEqual(before);
  expect(readlinkSync(join(path, "link"))).toBe("data.bin");
  expect(statSync(join(path, ".gitattributes")).mode & 0o100).toBe(0);
  expect(existsSync(join(path, ".git"))).toBe(false);
});

test("a restore keeps a copy of the user's later edit, and refuses a preview that no longer holds", async () => {
  const t = await install();
  const path = t.folder({ "a.txt": "one\n" });
  const chat = await quickChat(t, path);
  const to = { beforeTurn: (await run(t, chat, "echo two > a.txt")).id };
  const stale = await preview(t, chat, to);
  t.folder({ "a.txt": "my own work\n" }, path);

  const refused = await t.request("POST", `/api/chats/${chat.id}/rewind/files`, { to, preview: stale.id });
  expect(refused.status).toBe(409);
  expect(await t.messages(chat)).not.toEqual([]);
  expect((await preview(t, chat, to)).editedSince).toEqual(["a.txt"]);
  const { backup } = await restore(t, chat, to, { include: ["a.txt"] });
  expect([read(path, "a.txt"), read(backup, "a.txt")]).toEqual(["one\n", "my own work\n"]);

  for (const [erased, isKept] of [
    [await quickChat(t, path), true],
    [chat, false],
  ]) {
    await t.delete(`/api/chats/${erased.id}`);
    await t.delete("/api/trash");
    expect(existsSync(backup)).toBe(isKept);
  }
});

test("what git ignores, what is huge and what a nested repository holds are neither stored nor deleted", async () => {
  const t = await install();
  const root = repository(t, { ".gitignore": "node_modules\n*.log\n", "app/.gitignore": ".env\n", "lib/x": "" });
  const path = t.folder(
    { ".env": "secret", "logs/a.log": "", "huge.csv": "", "nested/n": "", "local.ini": "kept" },
    join(root, "app"),
  );
  git(t, join(path, "nested"), "init");
  truncateSync(join(path, "huge.csv"), limits.checkpointFileBytes + 1);
  const chat = await quickChat(t, path);
  const turn = await run(
    t,
    chat,
    "echo local.ini > .gitignore; mkdir node_modules; touch node_modules/m logs/README nested/m ../lib/y; echo small > huge.csv",
  );

  expect(summary(await changesOf(t, turn))).toEqual(["modified .gitignore", "added logs/README"]);
  await restore(t, chat, { beforeTurn: turn.id });
  expect([read(path, ".env"), read(path, "huge.csv"), read(path, "local.ini")]).toEqual(["secret", "small\n", "kept"]);
});

test("a restore never writes through a link that has taken a folder's place", async () => {
  const t = await install();
  const [path, outside] = [t.folder({ "src/a.txt": "one\n" }), t.folder({ "a.txt": "outside\n" })];
  const chat = await quickChat(t, path);
  const turn = await run(t, chat, "echo two > src/a.txt");
  rmSync(join(path, "src"), { recursive: true });
  symlinkSync(outside, join(path, "src"));

  expect(JSON.stringify(await preview(t, chat, { beforeTurn: turn.id }))).not.toContain("-outside");
  await expect(restore(t, chat, { beforeTurn: turn.id }, { include: ["src/a.txt"] })).rejects.toThrow(
    "src is in its way",
  );
  await restore(t, chat, { beforeTurn: turn.id });
  expect([readlinkSync(join(path, "src")), read(outside, "a.txt")]).toEqual([outside, "outside\n"]);
});

test("a turn that a crash cut short can still be undone, but for what was written since", async () => {
  const t = await install({ server: "child" });
  const project = await t.project({ path: t.folder({ "a.txt": "one\n" }) });
  const chat = await t.chat(project, { model: other });
  t.api.next(bash("echo half > a.txt; echo $$ > pid; sleep 60"));
  const turn = await t.send(chat, "Start");
  await t.pidIn(project);
  expect(
    (await t.request("POST", `/api/chats/${chat.id}/rewind/files`, { to: { afterEntry: null }, preview: "" })).body
      .detail,
  ).toBe("This chat is at work.");
  await t.stop("SIGKILL");
  t.folder({ "mine.txt": "by hand\n" }, project.path);
  await t.start("inside");

  expect(summary(await changesOf(t, turn))).toEqual(["modified a.txt", "added mine.txt", "added pid"]);
  await restore(t, chat, { afterEntry: null });
  expect([read(project.path, "a.txt"), readdirSync(project.path)]).toEqual(["one\n", ["a.txt", "mine.txt"]]);
});

test("a turn goes on where no checkpoint can be taken, and says why", async () => {
  const t = await install();
  const path = repository(t);
  t.folder({ ".git/index": "damaged" }, path);
  const chat = await quickChat(t, path);
  const turn = await run(t, chat, "touch made");

  expect([turn.status, existsSync(join(path, "made"))]).toEqual(["done", true]);
  expect((await t.get(`/api/chats/${chat.id}/checkpoints`)).items[0].problem).toMatch(/git \S+ failed.*index/s);
  expect((await preview(t, chat, { afterEntry: null })).uncheckedTurns).toBe(1);
});

test("a turn whose checkpoints are not on this disk says so, and shows no empty list", async () => {
  const t = await install();
  const path = t.folder({ "a.txt": "one\n" });
  const turn = await run(t, await quickChat(t, path), "echo two > a.txt");
  const shadow = shadowPath(t.dataFolder, path);
  git(t, shadow, "prune", "--expire=now");
  await expect(changesOf(t, turn)).rejects.toThrow("not on this server's disk");
  rmSync(shadow, { recursive: true });
  await expect(changesOf(t, turn)).rejects.toThrow("not on this server's disk");
});

test("erasing a chat erases its snapshots, but for those that a fork needs", async () => {
  const t = await install();
  const path = t.folder({ "a.txt": "one\n" });
  const chat = await quickChat(t, path);
  const shared = await run(t, chat, "echo two > a.txt");
  const fork = await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: shared.id });
  await run(t, chat, "echo private > a.txt");
  await run(t, chat, "echo two > a.txt");
  const stored = () => readdirSync(join(t.dataFolder, "checkpoints"));
  const contents = () =>
    git(t, join(t.dataFolder, "checkpoints", stored()[0]), "cat-file", "--batch-all-objects", "--batch");
  expect(contents()).toContain("private");

  await t.delete(`/api/chats/${chat.id}`);
  await t.delete("/api/trash");
  expect(contents()).not.toContain("private");
  await restore(t, fork, { afterEntry: null });
  expect(read(path, "a.txt")).toBe("one\n");
  await t.delete(`/api/projects/${chat.projectId}`);
  expect(stored()).toEqual([]);
});
