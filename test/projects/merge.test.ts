import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { bash, install, other, timesSent } from "../harness/index.ts";
import { addFeedback, addRemote, startGitHub } from "./github.ts";
import { fingerprint, git, read, repository } from "./repositories.ts";

let t = null;
beforeEach(async () => {
  t = await install({ config: { defaultModel: other } });
});

async function start({ files = {}, worktree = true, ...settings } = {}) {
  const path = repository(t, { "a.txt": "one\n", "b.txt": "one\n", ".gitignore": "*.local\nnode_modules\n" });
  const chat = await t.chat(await t.project({ path: t.folder(files, path), ...settings }), { worktree });
  const url = `/api/chats/${chat.id}`;
  const post = (route, body = {}) => t.post(`${url}/${route}`, body);
  const refusal = (route, body) => post(route, body).then(JSON.stringify, ({ message }) => message);
  return { path, chat, url, post, refusal, write: (changes) => t.folder(changes, chat.worktree) };
}

function commit(folder, files, message = "Change") {
  git(t, t.folder(files, folder), "add", "--force", ...Object.keys(files));
  git(t, folder, "commit", "--message", message);
}

test("a merge commits the agent's work, and leaves the user's uncommitted work as it is", async () => {
  const { path, chat, url, post, refusal, write } = await start({ worktree: { branch: "+fix/ü'$x" } });
  expect((await t.get(`${url}/merge`)).state).toBe("empty");
  commit(chat.worktree, { "c.local": "theirs\n" });
  write({ "a.txt": "two\n", "new.txt": "theirs\n" });
  rmSync(join(path, "a.txt"));
  git(t, t.folder({ "b.txt": "staged\n" }, path), "add", "b.txt");
  t.folder({ "b.txt": "unstaged\n", "new.txt": "mine\n", "c.local": "mine\n", "note.txt": "mine\n" }, path);
  const before = fingerprint(path);
  expect(await refusal("merge")).toMatch(/409.*overwrite uncommitted work.*a\.txt, new\.txt, c\.local/);
  expect(fingerprint(path)).toEqual(before);

  rmSync(join(t.folder({ "new.txt": "theirs\n" }, path), "c.local"));
  git(t, path, "restore", "a.txt");
  const both = await Promise.all([post("merge"), post("merge")]);
  expect(both.map(({ outcome, committed }) => `${outcome} ${committed}`).sort()).toEqual([
    "fast_forward a.txt,new.txt",
    "up_to_date ",
  ]);
  expect([read(path, "a.txt"), git(t, path, "status", "--short")]).toEqual(["two\n", "MM b.txt\n?? note.txt"]);
  expect((await t.get(`${url}/merge`)).state).toBe("merged");
});

test("a conflict changes nothing, and the agent can resolve it", async () => {
  const { path, chat, post, refusal, write } = await start();
  commit(path, { "a.txt": "main\n" });
  write({ "a.txt": "agent\n" });
  const before = [fingerprint(path), fingerprint(chat.worktree)];
  for (const route of ["merge", "merge/update"]) expect(await refusal(route)).toMatch(/409.*with main in a\.txt/);
  expect([fingerprint(path), fingerprint(chat.worktree)]).toEqual(before);

  const gate = join(t.root, "gate");
  const resolving = `git commit -qam Mine; git merge main; echo both > a.txt; until [ -e ${gate} ]; do sleep .02; done`;
  t.api.next(bash(resolving), "Resolved.");
  const turn = await post("merge/resolve");
  expect(await refusal("merge")).toContain("at work");
  t.folder({ gate: "" }, t.root);
  await t.ended(turn);
  expect(timesSent(t.lastRequest, "conflicts with main in these files:\n\n```text\na.txt")).toBe(1);
  await post("merge");
  expect(read(path, "a.txt")).toBe("both\n");
});

test("a squash follows a renamed base that is not checked out, asks the hooks, and can be followed by a merge", async () => {
  const { path, chat, url, post, refusal, write } = await start();
  commit(chat.worktree, { "a.txt": "two\n" }, "Say two");
  commit(path, { "b.txt": "main\n" });
  git(t, path, "branch", "--move", "trunk");
  expect(() => git(t, path, "rebase", "--exec=false", "HEAD~")).toThrow();
  expect(await refusal("merge")).toContain("trunk is in the middle of `git rebase`");
  git(t, path, "rebase", "--abort");
  git(t, path, "switch", "--create", "side");
  chmodSync(join(t.folder({ ".git/hooks/commit-msg": '! grep WIP "$1"' }, path), ".git/hooks/commit-msg"), 0o755);
  expect(await refusal("merge", { method: "squash", message: "WIP" })).toContain("commit-msg failed");
  expect((await t.cli(["merge", chat.id, "--squash"])).stdout).toMatch(/^Squashed throughline\/\w+ into trunk/);
  expect([git(t, path, "log", "--format=%s", "trunk"), read(path, "a.txt")]).toEqual([
    "Say two\nChange\nFirst",
    "one\n",
  ]);
  expect((await t.get(url)).checkout).toMatchObject({ ahead: 0, behind: 0 });

  const elsewhere = t.folder();
  git(t, path, "worktree", "add", elsewhere, "trunk");
  commit(elsewhere, { "c.txt": "trunk\n" });
  write({ "a.txt": "three\n" });
  expect(await post("merge/update")).toMatchObject({ outcome: "merge", committed: [] });
  commit(elsewhere, { "d.txt": "trunk\n" });
  expect((await post("merge")).outcome).toBe("merge");
  expect([read(elsewhere, "a.txt"), read(chat.worktree, "c.txt")]).toEqual(["three\n", "trunk\n"]);
});

test("finishing keeps only what cannot be made again", async () => {
  const files = { ".worktreeinclude": "*.local\n", "same.local": "1\n", "edited.local": "1\n" };
  const { chat, url, post, refusal, write } = await start({
    files,
    setupCommand: "mkdir -p node_modules/x; touch node_modules/x/a node_modules/b meanwhile.local",
  });
  await vi.waitUntil(async () => (await t.get(`${url}/worktree/setup`)).status === "done", { timeout: 20_000 });
  write({ "a.txt": "two\n", "edited.local": "2\n", "node_modules/b": "patched\n" });
  expect(await refusal("finish")).toContain("has work that is not in main");
  await post("merge");
  const { archived, keptFolders } = await post("finish");
  expect([archived, existsSync(chat.worktree)]).toEqual([true, false]);
  expect(readdirSync(keptFolders[0], { recursive: true }).sort()).toEqual([
    "edited.local",
    "meanwhile.local",
    "node_modules",
    "node_modules/b",
  ]);
});

test("a missing identity, a deleted base and a remote that wants a password are refused with their remedies", async () => {
  const { path, post, refusal, write } = await start();
  write({ "a.txt": "two\n" });
  t.folder({ ".gitconfig": "[user]\nuseConfigOnly = true\n" }, t.home);
  expect(await refusal("merge")).toContain("git does not know who you are");
  t.folder({ ".gitconfig": "[user]\nname = Test\nemail = test@example.invalid\n" }, t.home);
  git(t, path, "switch", "--create", "side");
  git(t, path, "branch", "--delete", "main");
  expect(await refusal("merge")).toContain("Choose another base branch");
  expect((await post("merge", { base: "side" })).into).toBe("side");

  const remote = createServer((_, response) => response.writeHead(401).end());
  await once(remote.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => remote.close());
  git(t, path, "remote", "add", "origin", `http://127.0.0.1:${remote.address().port}/app.git`);
  expect(await refusal("push")).toContain("a git login that needs no prompt");
});

test("a file with a filter that was only touched holds up neither a merge nor finishing", async () => {
  const { path, chat, post } = await start();
  git(t, path, "config", "filter.upper.clean", "tr a-z A-Z");
  commit(chat.worktree, { ".gitattributes": "c.txt filter=upper\n", "c.txt": "secret\n" });
  utimesSync(join(chat.worktree, "c.txt"), 1, 1);
  expect(await post("merge")).toMatchObject({ outcome: "fast_forward", committed: [] });
  expect((await post("finish")).archived).toBe(true);
});

test("a pull request is opened through gh, and its failures and comments reach the agent as quotations", async () => {
  const { path, chat, url, post, refusal, write } = await start();
  const status = () => t.get(`${url}/pull-request`);
  write({ "a.txt": "two\n" });
  expect(await refusal("push")).toContain("has no remote");
  const bare = addRemote(t, path);
  expect((await status()).missing.detail).toBe("gh is not signed in to github.localhost.");
  const github = await startGitHub(t);
  const { branch } = chat.checkout;
  expect((await t.cli(["pr", chat.id, "--title", "@Say two"])).stdout).toContain("#1 @Say two (open");
  expect(github.opened).toEqual([
    { title: "@Say two", body: "Change a.txt.", base: "main", head: `shop:${branch}`, draft: false },
  ]);

  addFeedback(github);
  const { isPushed, commit: head, pullRequest } = await status();
  expect([isPushed, pullRequest.checks.map(({ state }) => state)]).toEqual([true, ["failed", "pending", "passed"]]);
  for (const of of ["checks", "comments"]) await t.ended(await post("pull-request/feedback", { of }));
  const quoted = ["filler\n1 != 2\n##[error]Exit code 1\n```", "on a.txt:1:\nRename this", "\\@notes.txt\n````"];
  const counts = [...quoted, "The start", "Settled"].map((text) => timesSent(t.lastRequest, text));
  expect(counts).toEqual([1, 1, 1, 0, 0]);

  git(t, chat.worktree, "commit", "--amend", "--message=Rewritten");
  git(t, path, "config", "remote.origin.push", "+refs/heads/*:refs/heads/*");
  expect([await refusal("push"), git(t, bare, "rev-parse", branch)]).toEqual([
    expect.stringMatching(/never forced/),
    head,
  ]);
  git(t, chat.worktree, "reset", "--hard", head);
  Object.assign(github.pullRequests[0], { state: "MERGED", headRefOid: head });
  expect((await post("finish")).keptFolders).toEqual([]);
});
