import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { backUp } from "../../src/operations/backups.ts";
import { restore } from "../../src/setup/restore.ts";
import { install } from "../harness/index.ts";
import { git, read, repository, summary } from "./repositories.ts";

const files = { "a.txt": "old\n", "b.txt": "old\n", "gone.txt": "old\n", ".gitignore": ".env\n" };

async function installation() {
  const t = await install({ database: "sqlite" });
  const backup = join(t.root, "backup");
  return {
    t,
    backup,
    async chatIn(project) {
      const chat = await t.post(`/api/chats/${(await t.chat(project)).id}/worktree`, {});
      t.folder({ "b.txt": "not committed\n", ".env": "KEY=1\n" }, chat.worktree);
      return { ...chat, branch: git(t, chat.worktree, "branch", "--show-current") };
    },
    commitLater({ worktree }, ...more) {
      t.folder({ "a.txt": "later\n", "new.txt": "later\n" }, worktree);
      rmSync(join(worktree, "gone.txt"));
      git(t, worktree, "add", "a.txt", "new.txt", "gone.txt", ...more);
      git(t, worktree, "commit", "--message=Later");
    },
    backUp: () => backUp({ dataFolder: t.dataFolder, keys: [] }, {}, backup),
    async restore(dataFolder = t.dataFolder) {
      await t.stop();
      t.env.THROUGHLINE_DATA = t.folder({}, dataFolder);
      const result = await restore(backup, t.env.THROUGHLINE_DATA, t.env);
      await t.start();
      return result;
    },
    /** Commits all from the chat, and tells what that commit changed and what it came after. */
    async commitFrom({ id, projectId }) {
      const { worktree } = await t.get(`/api/chats/${id}`);
      expect(read(worktree, ".env")).toBe("KEY=1\n");
      await t.post(`/api/projects/${projectId}/commits?chatId=${id}`, { message: "After" });
      return [git(t, worktree, "show", "--name-only", "--format="), git(t, worktree, "log", "-1", "--format=%s", "@~")];
    },
  };
}

test("after a restore, no commit from a worktree reverts later work", async () => {
  const it = await installation();
  const { t } = it;
  const project = await t.project({ path: repository(t, files) });
  const [ahead, wrecked] = [await it.chatIn(project), await it.chatIn(project)];
  const [removed, unbranched] = [await it.chatIn(project), await it.chatIn(project)];
  await it.backUp();
  it.commitLater(ahead);
  t.folder({ "draft.txt": "" }, ahead.worktree);
  rmSync(join(wrecked.worktree, "b.txt"));
  it.commitLater(removed);
  for (const { worktree } of [removed, unbranched]) git(t, project.path, "worktree", "remove", "--force", worktree);
  git(t, project.path, "branch", "-D", unbranched.branch);
  const newer = await it.chatIn(project);
  const { worktrees } = await it.restore();

  expect(await it.commitFrom(ahead)).toEqual(["b.txt\ndraft.txt", "Later"]);
  expect(await it.commitFrom(wrecked)).toEqual(["b.txt", "First"]);
  expect(await it.commitFrom(removed)).toEqual(["b.txt", "Later"]);
  expect(await it.commitFrom(unbranched)).toEqual(["b.txt", "First"]);
  for (const { branch } of [ahead, wrecked, removed, unbranched]) {
    expect(git(t, project.path, "show", `${branch}:b.txt`)).toBe("not committed");
  }
  expect(git(t, newer.worktree, "status", "--short")).toBe(" M b.txt");
  expect(worktrees).toEqual([expect.stringContaining(ahead.worktree), expect.stringContaining(newer.worktree)]);
});

test("in another data folder, worktrees are repaired and the first folder's are left alone", async () => {
  const it = await installation();
  const { t } = it;
  const project = await t.project({ path: repository(t, files) });
  const [shared, gone, overtaken] = [await it.chatIn(project), await it.chatIn(project), await it.chatIn(project)];
  const cloned = await it.chatIn(await t.post("/api/projects", { url: project.path }));
  const lost = await t.project({ path: repository(t, files) });
  const orphan = await it.chatIn(lost);
  await it.backUp();
  for (const chat of [shared, gone, cloned]) it.commitLater(chat);
  t.folder({ "b.txt": "finished\n" }, overtaken.worktree);
  it.commitLater(overtaken, "b.txt");
  for (const { worktree } of [gone, overtaken]) rmSync(worktree, { recursive: true });
  renameSync(lost.path, `${lost.path}-away`);
  const told = (await it.restore("elsewhere")).worktrees.join("\n");

  expect(await it.commitFrom(shared)).toEqual(["b.txt", "Later"]);
  expect(await it.commitFrom(gone)).toEqual(["b.txt", "Later"]);
  expect(await it.commitFrom(cloned)).toEqual(["b.txt", "First"]);
  expect(git(t, project.path, "log", "-1", "--format=%s", gone.branch)).toBe("After");
  for (const { worktree } of [shared, cloned]) {
    expect([git(t, worktree, "log", "-1", "--format=%s"), git(t, worktree, "status", "-s")]).toEqual([
      "Later",
      " M b.txt",
    ]);
  }
  expect(summary(await t.get(`/api/projects/${project.id}/status?chatId=${overtaken.id}`))).toEqual([]);
  expect(told).toContain(
    `b.txt. What was not committed of those is in ${it.backup}/worktrees/${basename(overtaken.worktree)}`,
  );
  expect(told).toContain(`${shared.branch} is checked out elsewhere`);
  expect(told).toContain(`${basename(orphan.worktree)} is a plain folder now. Its repository ${lost.path}`);
});

test("a clone goes back with its worktrees, and what it replaces keeps its later commits", async () => {
  const it = await installation();
  const { t } = it;
  const clone = await t.post("/api/projects", { url: repository(t, files) });
  const chat = await it.chatIn(clone);
  await it.backUp();
  it.commitLater(chat);
  await it.chatIn(clone);
  const { replaced } = await it.restore();

  expect(await it.commitFrom(chat)).toEqual(["b.txt", "First"]);
  const aside = readdirSync(join(replaced, "worktrees")).map((name) => join(replaced, "worktrees", name));
  expect(aside.map((root) => git(t, root, "log", "-1", "--format=%s")).sort()).toEqual(["First", "Later"]);
  expect(aside.map((root) => git(t, root, "status", "--short"))).toEqual([" M b.txt", " M b.txt"]);
});

test("a backup that does not tell where a worktree stood brings back no old file", async () => {
  const it = await installation();
  const { t } = it;
  const project = await t.project({ path: repository(t, files) });
  const chat = await it.chatIn(project);
  t.folder({ "draft.txt": "" }, chat.worktree);
  await it.backUp();
  rmSync(join(it.backup, "worktrees/heads.json"));
  it.commitLater(chat);
  rmSync(chat.worktree, { recursive: true });
  await t.stop();

  expect((await t.cli(["restore", it.backup, "--yes"])).stderr).toContain("What was not committed of those is in");
  expect(git(t, chat.worktree, "status", "--short")).toBe("?? draft.txt");
  expect([read(chat.worktree, "a.txt"), existsSync(join(chat.worktree, "gone.txt"))]).toEqual(["later\n", false]);
});
