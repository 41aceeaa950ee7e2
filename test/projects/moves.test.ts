import { existsSync, readdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codex, command, installWithCodex } from "../harness/codex.ts";
import { bash, claude, install, other } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { git, read, repository, run } from "./repositories.ts";

const tracked = { "a.txt": "one\n", "lib/b.txt": "b\n", ".gitignore": ".env\n*.csv\nvendor\n" };
const ignored = { ".env": "KEY=1\n", "data/run.csv": "1,2\n" };
const pathsOf = (groups) => groups.map(({ path }) => path);

async function inWorktree(t, project, files = ignored) {
  const chat = await t.post(`/api/chats/${(await t.chat(project, { model: other })).id}/worktree`, {});
  t.folder(files, chat.worktree);
  return chat;
}

async function promote(t, { id }, target = {}) {
  const preview = await t.post(`/api/chats/${id}/promote/preview`, target);
  const { projectId, keptFolders } = await t.post(`/api/chats/${id}/promote`, { name: "Its own", ...target });
  return { preview, keptFolders, ...(await t.get(`/api/projects/${projectId}`)) };
}

test("however a worktree goes, its ignored files are kept where the answer says", async () => {
  const t = await install();
  const [project, elsewhere] = [await t.project({ path: repository(t, tracked) }), await t.project()];
  const ways = [
    ({ id }) => t.delete(`/api/chats/${id}/worktree`),
    ({ id }) => t.post(`/api/chats/${id}/move`, { projectId: elsewhere.id }),
    ({ id }) => t.post(`/api/chats/${id}/promote`, { name: "Bare", files: false }),
    ({ id }) => t.delete(`/api/chats/${id}`).then(() => t.delete(`/api/trash/${id}`)),
    ({ id }) => t.delete(`/api/chats/${id}`).then(() => t.delete("/api/trash")),
    () => t.delete(`/api/projects/${project.id}`),
  ];
  for (const leave of ways) {
    const chat = await inWorktree(t, project);
    const told = (await t.get(`/api/chats/${chat.id}/move/preview`)).stays.at(-1);
    const [kept] = (await leave(chat)).keptFolders;
    expect([read(kept, ".env"), read(kept, "data/run.csv")]).toEqual(Object.values(ignored));
    expect([told.what, pathsOf(told.files)]).toEqual([expect.stringContaining(kept), Object.keys(ignored)]);
    expect(existsSync(chat.worktree)).toBe(false);
  }
});

test("nested repositories, files that git was told not to look at and commits on no branch outlive a worktree", async () => {
  const t = await install();
  const project = await t.project({ path: repository(t, tracked) });
  const { id, worktree } = await inWorktree(t, project, {});
  git(t, worktree, "switch", "--detach");
  git(t, worktree, "commit", "--allow-empty", "--message=Stray");
  expect((await t.request("DELETE", `/api/chats/${id}/worktree`)).body.detail).toContain("on no branch");
  git(t, worktree, "switch", "-");
  const nested = ["vendor", "embedded", "lib"];
  for (const name of nested) repository(t, { "b.txt": "b\n" }, join(worktree, name));
  git(t, worktree, "add", "embedded");
  git(t, worktree, "commit", "--message=Embed");
  git(t, worktree, "update-index", "--assume-unchanged", "a.txt");
  t.folder({ "a.txt": "local\n" }, worktree);

  const [kept] = (await t.delete(`/api/chats/${id}/worktree`)).keptFolders;
  expect(nested.map((name) => git(t, join(kept, name), "log", "--format=%s"))).toEqual(["First", "First", "First"]);
  expect([read(kept, "a.txt"), existsSync(worktree)]).toEqual(["local\n", false]);
  expect(git(t, project.path, "log", "--branches=throughline/kept-*", "-1", "--format=%s")).toBe("Stray");
});

test("a worktree that is kept has its commits even after its clone is deleted", async () => {
  const t = await install();
  const clone = await t.post("/api/projects", { url: repository(t, tracked) });
  const { worktree } = await inWorktree(t, clone);
  git(t, worktree, "switch", "--detach");
  git(t, worktree, "commit", "--allow-empty", "--message=Detached");

  expect((await t.delete(`/api/projects/${clone.id}?files=delete`)).keptFolders).toEqual([worktree]);
  expect([existsSync(clone.path), git(t, worktree, "log", "--format=%s")]).toEqual([false, "Detached\nFirst"]);
  expect([git(t, worktree, "status", "--short"), read(worktree, ".env")]).toEqual(["", "KEY=1\n"]);
});

test("a chat promoted from a worktree takes its files, its commits and its limits along", async () => {
  const t = await install();
  const path = repository(t, { ...tracked, ".gitignore": `${tracked[".gitignore"]}.claude\n` });
  const permissions = { deny: ["Bash(rm *)", "sudo *", "WebFetch()"], ask: ["Bash(git push *)"] };
  t.folder({ ".claude/settings.local.json": JSON.stringify({ permissions }) }, path);
  const project = await t.project({
    path,
    driveMode: "batch",
    denyRules: ["Read(./.env)"],
    pinnedFiles: ["a.txt", "none.txt"],
  });
  // The last release stored rules that match nothing.
  await runSql(t, `update projects set "allowRules" = '["npm run *", "Bash(ls *)"]'`);
  await t.library.budgets.change(project.id, { dayUsd: 5, totalUsd: 1e-9 });
  const caps = await t.library.selfDriving.change(project.id, { maxTurns: 3, maxUsd: 2 });
  const [clean, dirty] = [await inWorktree(t, project), await inWorktree(t, project, { "a.txt": "two\n" })];
  git(t, clean.worktree, "commit", "--allow-empty", "--message=Its work");

  const own = await promote(t, clean);
  expect(pathsOf(own.preview.files)).toEqual([".env", ".gitignore", "a.txt", "data/run.csv", "lib/b.txt"]);
  expect(own.preview.comes.join("\n")).toMatch(/commits of throughline.*Bash\(rm \*\).*\$5\.00 a day/s);
  expect([read(own.path, ".env"), read(own.path, "data/run.csv")]).toEqual(Object.values(ignored));
  expect([git(t, own.path, "log", "--format=%s"), git(t, own.path, "status", "-s")]).toEqual(["Its work\nFirst", ""]);
  expect(JSON.parse(read(own.path, ".claude/settings.local.json"))).toEqual({
    permissions: { ask: ["Bash(git push *)"] },
  });
  expect([own.keptFolders, existsSync(clean.worktree), git(t, own.path, "remote")]).toEqual([[], false, ""]);
  expect(own).toMatchObject({ driveMode: "batch", pinnedFiles: ["a.txt"] });
  expect([own.allowRules, own.denyRules]).toEqual([["Bash(ls *)"], ["Read(./.env)", "Bash(rm *)", "WebFetch"]]);
  expect(await t.library.budgets.get(own.id)).toMatchObject({ turnUsd: null, dayUsd: 5, totalUsd: 1e-9 });
  expect(await t.library.selfDriving.get(own.id)).toEqual(caps);

  const unfinished = await promote(t, dirty);
  expect([git(t, unfinished.path, "status", "-s"), unfinished.keptFolders]).toEqual([" M a.txt", [dirty.worktree]]);
});

test("a promotion overwrites nothing in a folder that exists, and follows no link out of it", async () => {
  const t = await install();
  const project = await t.project({ path: repository(t, tracked) });
  const chat = await inWorktree(t, project, { ...ignored, "vendor/x": "x" });
  const [path, outside] = [t.folder({ ".env": "MINE=1\n", "a.txt": "one\n", lib: "a file" }), t.folder()];
  symlinkSync(outside, join(path, "data"));

  const { preview, keptFolders } = await promote(t, chat, { path });
  expect(pathsOf(preview.files)).toEqual([".gitignore", "vendor/x"]);
  expect(pathsOf(preview.stays[0].files)).toEqual([".env", "data/run.csv", "lib/b.txt"]);
  expect([read(path, ".env"), read(path, "vendor/x"), readdirSync(outside)]).toEqual(["MINE=1\n", "x", []]);
  expect([readdirSync(keptFolders[0]), read(keptFolders[0], ".env")]).toEqual([[".env", "data"], "KEY=1\n"]);

  const settled = await inWorktree(t, project);
  await promote(t, settled, { path: settled.worktree });
  expect(read(settled.worktree, ".env")).toBe("KEY=1\n");
});

test.each([claude, codex, other])(
  "on %s, a scratch chat takes along what no snapshot holds, and nothing of another chat's",
  async (model) => {
    const t = await (model === codex ? installWithCodex() : install());
    const call = model === codex ? command : bash;
    function runIn(one, line) {
      t.api.next((one === chat ? call : bash)(line), "Done.");
      return t.say(one, "Go");
    }
    repository(t);
    const scratch = await t.post("/api/projects/scratch");
    const [chat, neighbour] = [
      await t.chat(scratch, { model, permissions: "allow" }),
      await t.chat(scratch, { model: model === codex ? "openai/gpt-5" : other, permissions: "allow" }),
    ];
    t.folder({ "nobodys.txt": "" }, scratch.path);
    await runIn(neighbour, "mkdir shared; touch shared/theirs; git init -q lab");
    const app = "git init -q app; cd app; echo code > main.js; git add .; git commit -qm Begun; cd ..";
    const rest =
      "echo '*.log' > .gitignore; echo x > shared/run.log; head -c 22020096 /dev/zero > big.bin; ln -s app link";
    await runIn(chat, `${app}; ${rest}; git -C lab status`);
    t.folder({ "app/by-hand.txt": "" }, scratch.path);
    t.api.next(call("echo $$ > pid; until [ -e go ]; do sleep 0.05; done"));
    const waiting = await t.send(chat, "Wait");
    await t.pidIn(scratch);
    await runIn(neighbour, "touch meanwhile.txt");
    t.folder({ go: "" }, scratch.path);
    await t.ended(waiting);

    const { path, preview } = await promote(t, chat);
    const own = [
      ".gitignore",
      "app/.git/",
      "app/by-hand.txt",
      "app/main.js",
      "big.bin",
      "go",
      "link",
      "pid",
      "shared/run.log",
    ];
    expect(pathsOf(preview.files)).toEqual(own);
    expect(preview.stays.flatMap(({ files }) => pathsOf(files))).toEqual([
      "lab/.git/",
      "meanwhile.txt",
      "nobodys.txt",
      "shared/theirs",
    ]);
    expect(own.filter((name) => !existsSync(join(path, name)) || !existsSync(join(scratch.path, name)))).toEqual([]);
    expect([git(t, join(path, "app"), "log", "--format=%s"), readlinkSync(join(path, "link"))]).toEqual([
      "Begun",
      "app",
    ]);
    expect([read(path, "big.bin").length, readdirSync(join(path, "shared"))]).toEqual([22020096, ["run.log"]]);
  },
);

test("a repository that a chat made of the scratch folder itself becomes the notebook's", async () => {
  const t = await install();
  repository(t);
  const chat = await t.chat(await t.post("/api/projects/scratch"), { model: other, permissions: "allow" });
  await run(t, chat, "git init -q; touch a; git add a; git commit -qm Begun");
  const { path } = await promote(t, chat);
  expect([git(t, path, "log", "--format=%s"), git(t, path, "status", "--short")]).toEqual(["Begun", ""]);
});

test("the CLI lists what a promotion takes before it does it", { timeout: 60_000 }, async () => {
  const t = await install();
  const project = await t.project({ path: t.folder({ "users.txt": "" }) });
  const chat = await t.chat(project, { model: other });
  await run(t, chat, "echo idea > idea.md");

  const listed = (await t.cli(["chats", "promote", chat.id, "Ideas", "--dry-run"])).stdout;
  expect(listed).toMatch(/^Comes along:\n {2}idea\.md \(5 bytes\)\n {2}The project's settings.*Stays:/s);
  expect((await t.get("/api/projects")).items).toHaveLength(1);
  const { stdout, stderr } = await t.cli(["chats", "promote", chat.id, "Ideas"]);
  expect([stderr, readdirSync(/works in (.+)/.exec(stdout)[1])]).toEqual([listed, [".git", "idea.md"]]);
});
