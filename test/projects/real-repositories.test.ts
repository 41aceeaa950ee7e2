import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { shadowPath } from "../../src/projects/checkpoints/shadow.ts";
import { install, other } from "../harness/index.ts";
import { fingerprint, git, read, repository, run, summary } from "./repositories.ts";
import { changesOf, quickChat, restore, toStart } from "./restoring.ts";

const config = { defaultModel: other };

/** Git rereads a file that is as new as its index, and trusts the index about an older one. */
function settle(t, path) {
  for (const name of git(t, path, "ls-files").split("\n")) utimesSync(join(path, name), 1e9, 1e9);
  git(t, path, "update-index", "--refresh");
}

function withoutGit(path) {
  return Object.entries(fingerprint(path)).filter(([name]) => !name.startsWith(".git/"));
}

test("files come back byte for byte, whatever git converts or overlooks, after a command that deletes .git too", async () => {
  const t = await install();
  const path = repository(t, {
    ".gitattributes": "*.txt text=auto\n*.c ident\n*.up filter=upper\n",
    "crlf.txt": "a\r\nb\r\n",
    "id.c": "$Id: anything $\n",
    "hidden.ini": "committed\n",
    "deep/plain": "plain\n",
    "deep/staged": "one\n",
    "sparse/far": "far\n",
  });
  git(t, path, "config", "filter.upper.clean", "tr a-z A-Z");
  t.folder({ "same-size.up": "lower\n", "deep/staged": "two\n" }, path);
  git(t, path, "add", ".");
  settle(t, path);
  git(t, path, "sparse-checkout", "set", "deep");
  git(t, path, "update-index", "--assume-unchanged", "hidden.ini");
  t.folder({ "hidden.ini": "my own\n" }, path);
  const before = withoutGit(path);
  const chat = await quickChat(t, path);

  const commit = "echo more >> deep/plain; git commit -qam More; git commit -q --amend -m Other; git gc -q --prune=now";
  expect(summary(await changesOf(t, await run(t, chat, commit)))).toEqual(["modified deep/plain"]);
  const turn = await run(t, chat, "rm -rf .git crlf.txt id.c hidden.ini same-size.up deep");
  expect(summary(await changesOf(t, turn))).toHaveLength(6);
  await restore(t, chat, toStart, { include: ["deep/plain"] });
  expect(withoutGit(path).sort()).toEqual(before.sort());
});

test("worktrees share one copy of the tree, which goes with the last of their checkpoints", async () => {
  const t = await install({ config });
  const files = Array.from({ length: 120 }, (_, at) => [`src/${at}`, randomBytes(2000)]);
  const project = await t.project({ path: repository(t, Object.fromEntries(files)) });
  const root = join(t.dataFolder, "checkpoints");
  const sizes = [];
  for (const text of ["one", "two"]) {
    const chat = await t.chat(project, { worktree: true });
    expect(summary(await changesOf(t, await run(t, chat, `echo ${text} > src/0`)))).toEqual(["modified src/0"]);
    const stats = readdirSync(root, { recursive: true }).map((name) => statSync(join(root, name)));
    sizes.push(stats.reduce((sum, each) => sum + (each.isFile() ? each.size : 0), 0));
  }
  expect(sizes[0]).toBeGreaterThan(240_000);
  // An index of these files alone takes 8,600 bytes.
  expect(sizes[1] - sizes[0]).toBeLessThan(6000);
  await t.delete(`/api/projects/${project.id}`);
  expect(readdirSync(root)).toEqual([]);
});

test("with Git LFS, only a change of content shows, a commit holds the pointer, and the folder gets content", async () => {
  const t = await install({ config });
  const path = repository(t, { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n" });
  git(t, path, "lfs", "install");
  t.folder({ "a.bin": "\0first", "b.bin": "\0other" }, path);
  const project = await t.project({ path });
  await t.post(`/api/projects/${project.id}/commits`, { message: "Add" });
  expect(git(t, path, "show", "HEAD:a.bin")).toMatch(/^version .*\noid sha256:\w+\nsize 6$/);
  expect(git(t, path, "lfs", "fsck")).toContain("OK");

  git(t, path, "config", "lfs.extension.spy.clean", `touch ${t.root}/ran`);
  await t.patch(`/api/projects/${project.id}`, { trusted: false });
  const chat = await t.chat(project, { worktree: true });
  const status = () => t.get(`/api/projects/${project.id}/status?chatId=${chat.id}`);
  expect([read(chat.worktree, "a.bin"), summary(await status())]).toEqual(["\0first", []]);
  const untouched = fingerprint(join(path, ".git"));
  const turn = await run(t, chat, "printf '\\0fresh' > a.bin");
  utimesSync(join(chat.worktree, "b.bin"), 1e9, 1e9);
  for (const changes of [await changesOf(t, turn), await status(), await t.get(`/api/chats/${chat.id}/changes/branch`)])
    expect(summary(changes)).toEqual(["modified a.bin"]);
  const own = shadowPath(t.dataFolder, chat.worktree);
  expect(git(t, own, "ls-files")).toBe("a.bin");
  expect([existsSync(join(t.root, "ran")), fingerprint(join(path, ".git"))]).toEqual([false, untouched]);

  git(t, path, "config", "--remove-section", "lfs.extension.spy");
  await t.patch(`/api/projects/${project.id}`, { trusted: true });
  const files = (await status()).files.map(({ path, version }) => ({ path, version }));
  await t.post(`/api/chats/${chat.id}/revert`, { of: "uncommitted", files });
  expect([read(chat.worktree, "a.bin"), summary(await status())]).toEqual(["\0first", []]);
  expect(git(t, chat.worktree, "--no-optional-locks", "status", "--short")).toBe("");
  await t.delete(`/api/chats/${chat.id}/worktree`);
  expect(existsSync(chat.worktree)).toBe(false);

  rmSync(join(path, ".git/lfs/objects"), { recursive: true });
  const bare = await t.chat(project, { worktree: true });
  expect((await t.get(`/api/chats/${bare.id}/worktree/setup`)).notCopied).toContain("content of a.bin");
});

test("completion offers what is on disk: in submodules and nested repositories too, but nothing ignored or deleted", async () => {
  const t = await install();
  const path = repository(t, { ".gitignore": "*.log\n", "note-gone": "", "notes/a": "", "my-note": "" });
  git(t, path, "-c", "protocol.file.allow=always", "submodule", "add", repository(t, { note: "" }), "sub");
  t.folder({ "note.log": "", "nöte/note-new": "", "nested/note": "" }, path);
  git(t, join(path, "nested"), "init");
  rmSync(join(path, "note-gone"));
  const { items } = await t.get(`/api/projects/${(await t.project({ path })).id}/paths?q=NOTE`);
  expect(items).toEqual(["sub/note", "nested/note", "nöte/note-new", "my-note", "notes/a"]);
});
