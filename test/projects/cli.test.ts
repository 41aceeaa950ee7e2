import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, install, other } from "../harness/index.ts";
import { git, read, repository } from "./repositories.ts";

async function commandLine() {
  const t = await install({ config: { defaultModel: other } });
  async function run(...args) {
    const { code, stdout, stderr } = await t.cli(args);
    expect(code, stderr).toBe(0);
    return stdout;
  }
  return { t, run };
}

test("a clone is worked on in a worktree, reviewed, rewound and committed", { timeout: 120_000 }, async () => {
  const { t, run } = await commandLine();
  const mcp = join(t.folder({ "mcp.json": '\ufeff{"mcpServers": {"docs": {"command": "x"}}}\r\n' }), "mcp.json");
  const source = repository(t, { "a.txt": "one\n" }, "widget");
  const project = JSON.parse(await run("projects", "clone", source, "--permissions", "allow", "--mcp", mcp, "--json"));
  expect(project.mcpServers).toEqual({ docs: { command: "x" } });
  t.api.next(bash("echo two > a.txt"), "Done.", bash("touch b.txt"), "Done.");
  const { chatId: id } = JSON.parse(await run("send", "--project", "widget", "--worktree", "--json", "Change it"));
  await t.say({ id }, "More");
  const { worktree } = await t.get(`/api/chats/${id}`);

  expect(await run("diff", id, "--turn", "1")).toBe("--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n");
  const unasked = await t.cli(["rewind", id, "--after", "1", "--files"]);
  expect([unasked.code, unasked.stderr, read(worktree, "b.txt")]).toEqual([
    2,
    expect.stringMatching(/deleted.*b\.txt/),
    "",
  ]);
  t.api.next(bash("test -e b.txt || touch c.txt"), "Done.");
  await run("retry", id, "--files", "--yes");
  expect([existsSync(join(worktree, "b.txt")), read(worktree, "c.txt")]).toEqual([false, ""]);
  const kept = await t.cli(["rewind", id, "--before", "1", "--exclude", "c.txt", "--yes"]);
  expect([read(worktree, "a.txt"), read(worktree, "c.txt")]).toEqual(["one\n", ""]);
  expect(read(/is kept in (.+)/.exec(kept.stderr)[1], "a.txt")).toBe("two\n");
  expect(await run("rewind", id, "--undo")).toContain("Restored 1 file.");
  t.folder({ "c.txt": "mine" }, worktree);
  const { stderr } = await t.cli(["rewind", id, "--after", "1", "--files"]);
  expect(stderr).toContain("Left alone, unless you --include it: c.txt. Someone else changed the same part");
  await run("rewind", id, "--after", "1", "--include", "c.txt", "--yes");
  expect(await run("status", "--chat", id)).toMatch(/^On throughline\/\w+\n.*\nmodified +\+1 -1 +a\.txt\n$/);
  await run("commit", "--chat", id, "-m", "--two");
  expect([git(t, worktree, "log", "-1", "--format=%s"), read(project.path, "a.txt")]).toEqual(["--two", "one\n"]);
});

test("a scratch chat is promoted, its files are pinned, and erasing asks first", { timeout: 120_000 }, async () => {
  const { t, run } = await commandLine();
  t.api.next(bash("echo idea > idea.md"), "Done.");
  const { chatId: id } = JSON.parse(await run("send", "--scratch", "--permissions", "allow", "--json", "Think"));
  const path = /works in (.+)/.exec(await run("chats", "promote", id, "Ideas"))[1];
  await run("files", "pin", "./idea.md", "--project", "Ideas");
  expect((await t.cli(["files"], { cwd: path })).stdout).toMatch(/pinned +idea\.md\nfile +idea\.md/);

  expect((await t.cli(["projects", "delete", "Ideas", "--files"])).code).toBe(2);
  expect(await run("projects", "delete", "Ideas", "--files", "--yes")).toBe("Erased 1 chat.\n");
  expect(existsSync(path)).toBe(false);
});

test("undoing a restore that later turns have built on asks first", async () => {
  const { t, run } = await commandLine();
  const chat = await t.chat();
  t.api.next(bash("touch made"));
  await t.say(chat, "Make it");
  await run("retry", chat.id, "--files", "--yes");
  await t.say(chat, "Build on that");
  expect(await t.cli(["rewind", chat.id, "--undo"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("2 turns"),
  });
  expect(await run("rewind", chat.id, "--undo", "--yes")).toContain("Restored 1 file.");
});
