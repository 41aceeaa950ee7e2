import { chmodSync, existsSync, lstatSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { install, isRunning, other } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { git, read, repository } from "./repositories.ts";

const config = { defaultModel: other };
const setupOf = (t, chat) => t.get(`/api/chats/${chat.id}/worktree/setup`);
const noticesOf = async (t, chat) =>
  (await t.messages(chat)).filter(({ role }) => role === "notice").map(({ blocks }) => blocks[0].text);
const commit = (t, folder) => git(t, folder, "commit", "--allow-empty", "--message=More");

/** Waits until the setup has printed the id of a process, and gives that. */
async function printedPid(t, chat) {
  await expect.poll(async () => (await setupOf(t, chat)).output, { timeout: 20_000 }).toMatch(/^\d+$/);
  return Number((await setupOf(t, chat)).output);
}

test("a worktree starts on the chosen branch, and lists say how far it has moved from there", async () => {
  const t = await install({ config });
  const path = repository(t);
  git(t, path, "branch", "release");
  git(t, path, "update-ref", "refs/remotes/origin/theirs", "HEAD");
  const baseCommit = git(t, path, "rev-parse", "HEAD");
  commit(t, path);
  const project = await t.project({ path });
  const chat = await t.chat(project, { worktree: { base: "release", branch: "fix" } });
  expect(chat.checkout).toEqual({ branch: "fix", baseBranch: "release", baseCommit, ahead: 0, behind: 0, setup: null });

  git(t, chat.worktree, "commit", "--allow-empty", "--message=Mine");
  git(t, path, "branch", "--force", "release", "main");
  git(t, chat.worktree, "branch", "--move", "renamed");
  t.folder({ "new.txt": "" }, chat.worktree);
  await t.post(`/api/projects/${project.id}/commits?chatId=${chat.id}`, { message: "Add" });
  expect((await t.get("/api/chats")).items[0].checkout).toMatchObject({ branch: "renamed", ahead: 2, behind: 1 });

  const refused = await t.request("POST", `/api/projects/${project.id}/chats`, { worktree: { base: "--detach" } });
  expect([refused.status, (await t.get("/api/chats")).items.length]).toEqual([400, 1]);

  await t.patch(`/api/projects/${project.id}`, { startInWorktree: true, worktreeBase: "theirs" });
  expect((await t.chat(project)).checkout).toMatchObject({ baseBranch: "theirs", baseCommit });
  expect((await t.chat(project, { worktree: false })).worktree).toBe(null);
  const trigger = await t.post(`/api/projects/${project.id}/triggers`, {
    name: "Nightly",
    prompt: "Go",
    webhook: true,
  });
  await t.post(`/api/triggers/${trigger.id}/runs`, {});
  const ofTrigger = async () => (await t.get("/api/chats")).items.find(({ title }) => title?.startsWith("Nightly"));
  await expect.poll(async () => (await ofTrigger())?.checkout?.baseBranch).toBe("theirs");
});

test("a worktree of the last release learns its base from the branch that was checked out when it was made", async () => {
  const t = await install({ config });
  const path = repository(t);
  const chat = await t.chat(await t.project({ path }), { worktree: true });
  await runSql(t, "delete from worktrees");
  git({ env: { ...t.env, GIT_COMMITTER_DATE: "2090-01-01T00:00:00" } }, path, "switch", "--create", "later");
  commit(t, chat.worktree);
  expect((await t.get("/api/chats")).items[0].checkout).toEqual({ ...chat.checkout, baseBranch: "main", ahead: 1 });
});

test("the ignored files that .worktreeinclude names are copied as they are, and none that could be committed", async () => {
  const t = await install({ config });
  const path = repository(t, { ".gitignore": ".env*\ncache/\n", "a.txt": "one", "gone.txt": "" });
  const patterns = "\ufeff.env*\r\n# Not this one:\r\n!.env.prod\r\ncache/\r\nnotes.txt\r\nlocal.key\r\n";
  const files = { ".env": "A=1", ".env.prod": "", "cache/é/:run": "", "notes.txt": "mine", "local.key": "" };
  t.folder({ ...files, ".worktreeinclude": Buffer.from(patterns, "utf16le") }, path);
  writeFileSync(join(path, ".gitignore"), ".env*\ncache/\nlocal.key\n");
  chmodSync(join(path, ".env"), 0o600);
  symlinkSync("../.env", join(path, "cache/inside"));
  symlinkSync("../../outside", join(path, "cache/outside"));
  const chat = await t.chat(await t.project({ path }), { worktree: true });
  const at = (name) => join(chat.worktree, name);
  expect(Object.keys(files).filter((name) => existsSync(at(name)))).toEqual([".env", "cache/é/:run"]);
  expect([lstatSync(at(".env")).mode & 0o777, git(t, chat.worktree, "status", "--short")]).toEqual([0o600, ""]);
  expect([readlinkSync(at("cache/inside")), readlinkSync(at("cache/outside"))]).toEqual([
    "../.env",
    join(t.root, "outside"),
  ]);
  expect((await setupOf(t, chat)).notCopied).toMatch(
    /^Not copied: local.key, since the worktree's branch does not ignore/,
  );

  t.folder({ "a.txt": "two", "new/b.txt": "b", ".env": "A=2" }, chat.worktree);
  rmSync(at("gone.txt"));
  const { id } = await t.post(`/api/chats/${chat.id}/fork`, { afterEntry: null });
  const fork = await t.post(`/api/chats/${id}/worktree`, { fromPresentFiles: true });
  expect([fork.worktree === chat.worktree, fork.checkout.baseBranch]).toEqual([false, "main"]);
  expect(git(t, fork.worktree, "status", "--short")).toBe(" M a.txt\n D gone.txt\n?? new/");
  expect(read(fork.worktree, ".env")).toBe("A=2");
});

test("the setup command runs once before the first turn, without keys, and a failure can be run again", async () => {
  const t = await install({ config });
  const gate = join(t.root, "gate");
  const setupCommand = `echo $$; until [ -e ${gate} ]; do sleep 0.02; done; echo ran >> ran; echo "key=$ANTHROPIC_API_KEY" >&2; exit 3`;
  const project = await t.project({ path: repository(t), setupCommand });
  const chat = await t.chat(project, { worktree: true });
  await t.post(`/api/chats/${chat.id}/prepare?model=claude/claude-sonnet-4-5`);
  const sent = await t.send(chat, "Hello");
  const pid = await printedPid(t, chat);
  expect([(await t.get(`/api/turns/${sent.id}`)).status, await runSql(t, "select * from sessions")]).toEqual([
    "queued",
    [],
  ]);
  writeFileSync(gate, "");
  expect((await t.ended(sent)).status).toBe("done");
  await t.say(chat, "Again");
  const failure = `The worktree's setup failed. It exited with code 3.\n\n\`\`\`console\n$ ${setupCommand}\n${pid}\nkey=\n\`\`\``;
  expect([await noticesOf(t, chat), read(chat.worktree, "ran")]).toEqual([[failure], "ran\n"]);
  expect(t.api.requests.at(-1).text).toContain("Its setup command did not finish. It exited with code 3.");

  const { secret } = await t.post("/api/tokens", { name: "Program" });
  const headers = { authorization: `Bearer ${secret}` };
  const set = await t.request("PATCH", `/api/projects/${project.id}`, { setupCommand: "true" }, headers);
  const made = await t.request("POST", "/api/projects", { name: "New", setupCommand: "true" }, headers);
  const limited = await t.post("/api/tokens", { name: "Limited", projectIds: [project.id] });
  const asLimited = { authorization: `Bearer ${limited.secret}` };
  const chosen = await t.request("POST", `/api/projects/${project.id}/chats`, { worktree: false }, asLimited);
  expect([set.status, made.status, chosen.status]).toEqual([403, 403, 403]);

  await t.patch(`/api/projects/${project.id}`, { setupCommand: "printf '1%%\\r\\033[32m100%%\\033[0m\\n'" });
  await t.post(`/api/chats/${chat.id}/worktree/setup`);
  await t.say(chat, "Once more");
  expect((await noticesOf(t, chat))[1]).toMatch(/^The worktree is set up\.\n.*\n100%\n```$/s);
});

test("a setup ends with all that it started when it is stopped or its server dies, and after a crash runs again", async () => {
  const t = await install({ config, server: "child" });
  const setupCommand = "[ -e begun ] && exit; touch begun; setsid sleep 600 & echo $!; wait";
  const project = await t.project({ path: repository(t), setupCommand, startInWorktree: true });
  const [stopped, crashed] = [await t.chat(project), await t.chat(project)];
  const turns = [await t.send(stopped, "Hello"), await t.send(crashed, "Hello")];
  const pids = [await printedPid(t, stopped), await printedPid(t, crashed)];
  expect((await t.post(`/api/chats/${stopped.id}/worktree/setup/stop`)).status).toBe("stopped");
  expect([pids.map(isRunning), (await t.ended(turns[0])).status]).toEqual([[false, true], "done"]);

  await t.stop("SIGKILL");
  await t.start("inside");
  expect([(await t.ended(turns[1])).status, isRunning(pids[1])]).toEqual(["done", false]);
  expect([(await setupOf(t, stopped)).status, (await setupOf(t, crashed)).status]).toEqual(["stopped", "done"]);
});
