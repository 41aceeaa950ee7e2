import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { applyCopy, makeCopy } from "../../src/projects/comparison/copies.ts";
import { codex, command, installWithCodex } from "../harness/codex.ts";
import { bash, claude, install, other } from "../harness/index.ts";
import { filesHolding, fingerprint, git, read, repository, summary } from "./repositories.ts";
import { second, twoModels } from "./two-models.ts";

const compare = (t, chat, body, key) =>
  t.request("POST", `/api/chats/${chat.id}/compare`, body, key && { "idempotency-key": key });
const chatOf = (t, { chatId }) => t.get(`/api/chats/${chatId}`);
const ended = (t, items) => Promise.all(items.map(({ turnId }) => t.ended({ id: turnId })));
const listed = async (t, view = "active") => (await t.get(`/api/chats?view=${view}`)).items.map(({ id }) => id).sort();
const models = [other, second];

test("each runtime's fork keeps its cache in a worktree of the present files, and cannot write to the original", async () => {
  const t = await installWithCodex();
  const path = repository(t, { "a.txt": "one\n", "b.txt": "two\n" });
  t.folder({ "a.txt": "staged\n", "new.txt": "untracked\n" }, path);
  git(t, path, "add", "a.txt");
  const chat = await t.chat(await t.project({ path }));
  const all = ["openai/gpt-6-luna", codex, claude];
  for (const model of all) await t.say(chat, `Remember this: ${"word ".repeat(1500)}`, { model });
  const [earlier, index] = [[...t.api.requests], read(path, ".git/index")];

  t.api.use((request) => {
    const run = codex.endsWith(request.model) ? command : bash;
    const step = t.api.requests
      .slice(earlier.length)
      .filter((each) => each !== request && each.model === request.model);
    return [run(`cd ${path} && touch wrong`), run(`echo ${request.model} > b.txt`), "Done."][step.length];
  });
  const { items } = (await compare(t, chat, { text: "Change b", models: all })).body;
  const turns = await ended(t, items);
  expect(turns.map(({ model, status }) => [model, status])).toEqual(all.map((model) => [model, "done"]));
  for (const [place, item] of items.entries()) {
    const { worktree } = await chatOf(t, item);
    const { model, cache, system } = earlier[place];
    const [first, next] = t.api.requests.slice(earlier.length).filter((each) => each.model === model);
    expect(first.system).toBe(system);
    expect(first.cache.readBytes, model).toBeGreaterThan(0.95 * (cache.readBytes + cache.uncachedBytes));
    expect(JSON.stringify(first.body)).toContain(`Your working folder is now ${worktree}`);
    expect(JSON.stringify(next.body)).toContain(`You no longer work in ${path}`);
    const contents = ["a.txt", "new.txt", "b.txt"].map((name) => read(worktree, name));
    expect(contents).toEqual(["staged\n", "untracked\n", `${model}\n`]);
    expect(summary(await t.get(`/api/turns/${item.turnId}/changes`))).toEqual(["modified b.txt"]);
  }
  expect(read(path, ".git/index")).toBe(index);
  expect(git(t, path, "status", "--porcelain")).toBe("M  a.txt\n?? new.txt");
  expect(t.refusals()).toEqual([]);
});

test("a comparison is refused whole or made once, outlives a failing model, and keeps one through the CLI", async () => {
  const t = await install({ config: twoModels });
  const path = repository(t);
  const chat = await t.chat(await t.project({ path }));
  for (const bad of [[other], [other, other], [other, "nobody/none"], [...models, ...models, claude]])
    expect((await compare(t, chat, { text: "Go", models: bad })).status).toBe(400);
  expect([await listed(t), await listed(t, "archived")]).toEqual([[chat.id], []]);

  t.api.use(({ model }) => (model === "second" ? { error: { status: 400, message: "No." } } : "Fine."));
  const body = { text: "Go", models };
  const [first, again] = await Promise.all([compare(t, chat, body, "k"), compare(t, chat, body, "k")]);
  const { items } = first.body;
  expect(again.body).toEqual({ items });
  expect((await ended(t, items)).map(({ status }) => status)).toEqual(["done", "failed"]);
  await t.restart();
  expect((await compare(t, chat, body, "k")).body).toEqual({ items });
  expect((await compare(t, chat, { text: "Other", models }, "k")).status).toBe(409);

  const shown = await t.cli(["compare", chat.id, "Go", "-m", other, "-m", second, "--key", "k"]);
  expect(shown.stdout).toMatch(/## other\/scripted\nFine\.[\s\S]+other\/second +failed/);
  await t.cli(["keep", items[0].chatId]);
  expect(await listed(t)).toEqual([items[0].chatId]);
  expect(await chatOf(t, items[0])).toMatchObject({ title: "Go", comparison: "decided" });
  expect(await t.get(`/api/chats/${items[1].chatId}/comparison`)).toEqual({
    parentId: chat.id,
    keptId: items[0].chatId,
    items,
  });
});

test("merging a kept fork commits the files that its agent changed, and leaves the user's other work uncommitted", async () => {
  const t = await install({ config: twoModels });
  const path = repository(t, { "a.txt": "one\n", "b.txt": "one\n", "gone.txt": "one\n" });
  t.folder({ "a.txt": "draft\n", "b.txt": "mine\n", "scrap.txt": "scrap\n", "notes/ü.txt": "mine\n" }, path);
  git(t, path, "add", "a.txt");
  git(t, path, "init", "nested");
  rmSync(join(path, "gone.txt"));
  const chat = await t.chat(await t.project({ path, setupCommand: "exit 3" }));
  await t.say(chat, "Hello");
  t.api.use(({ body }) =>
    body.messages.at(-1).role === "tool" ? "Done." : bash("echo done >> a.txt; rm scrap.txt; touch new.txt b.txt"),
  );
  const { items } = (await compare(t, chat, { text: "Go", models })).body;
  await ended(t, items);
  expect(JSON.stringify(t.lastRequest.body)).toContain("Its setup command did not finish. It exited with code 3.");
  const post = (route) => t.post(`/api/chats/${items[0].chatId}/${route}`, {});
  const { worktree } = await post("keep");

  t.folder({ "a.txt": "later\n", "notes/ü.txt": "later\n" }, path);
  await expect(post("merge")).rejects.toThrow(/overwrite uncommitted work in \S+: a\.txt\./);
  t.folder({ "a.txt": "draft\n" }, path);
  // The hook stands in for an editor that saves while the merge ends.
  const hook = `#!/bin/sh\ncat a.txt > ${t.root}/seen; echo late >> a.txt`;
  writeFileSync(join(path, ".git/hooks/post-merge"), hook, { mode: 0o755 });
  const { committed, leftOut } = await post("merge");
  expect([read(t.root, "seen"), read(path, "a.txt")]).toEqual(["draft\ndone\n", "draft\ndone\nlate\n"]);
  rmSync(join(path, ".git/hooks/post-merge"));
  git(t, path, "checkout", "a.txt");
  expect([committed, leftOut]).toEqual([
    ["a.txt", "new.txt"],
    ["b.txt", "gone.txt", "nested", "notes/ü.txt"],
  ]);
  expect(git(t, path, "status", "--short")).toBe(" M b.txt\n D gone.txt\n?? nested/\n?? notes/\n?? scrap.txt");
  expect(read(path, "a.txt")).toBe("draft\ndone\n");
  expect(filesHolding(join(worktree, "../../replaced"), "draft")).toHaveLength(1);

  git(t, t.folder({ "b.txt": "final\n" }, path), "commit", "--message=Mine", "b.txt");
  expect([(await post("merge/update")).committed, read(worktree, "b.txt")]).toEqual([[], "final\n"]);
  const { keptFolders } = await post("finish");
  expect([existsSync(worktree), Object.keys(fingerprint(keptFolders[0]))]).toEqual([false, ["notes/ü.txt"]]);
});

test("a merge that git refuses leaves the user's uncommitted files as they were", async () => {
  const t = await install({ config: twoModels });
  const path = repository(t, { "a.txt": "one\n", "gone.txt": "one\n" });
  t.folder({ "a.txt": "draft\n", "new.txt": "mine\n" }, path);
  rmSync(join(path, "gone.txt"));
  const { items } = (await compare(t, await t.chat(await t.project({ path })), { text: "Go", models })).body;
  await ended(t, items);
  const { id, worktree } = await t.post(`/api/chats/${items[0].chatId}/keep`);
  t.folder({ "a.txt": "done\n", "new.txt": "done\n", "gone.txt": "back\n" }, worktree);
  writeFileSync(join(path, ".git/hooks/reference-transaction"), `#!/bin/sh\n[ "$PWD" != ${path} ]`, { mode: 0o755 });
  await expect(t.post(`/api/chats/${id}/merge`, {})).rejects.toThrow("aborted by hook");
  expect(git(t, path, "status", "--short")).toBe(" M a.txt\n D gone.txt\n?? new.txt");
  expect([read(path, "a.txt"), read(path, "new.txt")]).toEqual(["draft\n", "mine\n"]);
});

test("a crash half way leaves no fork behind, and the same key then compares once", async () => {
  const t = await install({ config: twoModels, server: "child" });
  const path = repository(t);
  t.folder({ "new.txt": "untracked\n" }, path);
  const seen = join(t.root, "seen");
  const hook = `#!/bin/sh\necho >> ${seen}\n[ $(wc -l < ${seen}) != 2 ] || kill -9 ${t.pid}\n`;
  writeFileSync(join(path, ".git/hooks/post-checkout"), hook, { mode: 0o755 });
  const chat = await t.chat(await t.project({ path }));
  await expect(compare(t, chat, { text: "Go", models }, "k")).rejects.toThrow();
  await t.stop("SIGKILL");
  await t.start("inside");
  const { items } = (await compare(t, chat, { text: "Go", models }, "k")).body;
  await ended(t, items);
  expect(t.api.requests).toHaveLength(2);
  expect(await listed(t)).toEqual([chat.id, ...items.map(({ chatId }) => chatId)].sort());
  expect(await listed(t, "archived")).toEqual([]);
  expect(git(t, path, "branch", "--list", "throughline/*").split("\n")).toHaveLength(2);
});

test("without a commit each model gets a copy, and keeping one brings its changes back unless they clash", async () => {
  const t = await install({ config: twoModels });
  const path = t.folder({ "a.txt": "one\n", "old/b.txt": "two\n" });
  git(t, path, "init");
  const chat = await t.chat(await t.project({ path }));
  const before = fingerprint(path);
  t.api.use(({ model, body }) =>
    body.messages.at(-1).role === "tool" ? "Done." : bash(`echo ${model} > a.txt; rm -r old; touch ${model}`),
  );
  const { items } = (await compare(t, chat, { text: "Go", models })).body;
  await ended(t, items);
  expect(fingerprint(path)).toEqual(before);

  const keep = ({ chatId }) => t.request("POST", `/api/chats/${chatId}/keep`);
  t.folder({ "a.txt": "mine\n" }, path);
  expect((await keep(items[1])).body.detail).toContain("a.txt changed in");
  expect(existsSync(join(path, "old/b.txt"))).toBe(true);
  t.folder({ "a.txt": "second\n" }, path);
  expect((await keep(items[1])).body.worktree).toBeNull();
  expect(readdirSync(path).sort()).toEqual([".git", "a.txt", "second"]);
  expect(summary(await t.get(`/api/turns/${items[1].turnId}/changes`))).toContain("added second");
  expect((await keep(items[0])).status).toBe(409);
  await t.say({ id: items[1].chatId }, "More");
  expect(JSON.stringify(t.lastRequest.body)).toContain(`Your working folder is now ${path}`);
  expect(t.logs.filter(({ err }) => err)).toEqual([]);
});

test("keeping a copy brings along the repository that was made in it, and comes before a second comparison", async () => {
  const t = await install({ config: twoModels });
  const path = t.folder({ "a.txt": "one\n" });
  const { items } = (await compare(t, await t.chat(await t.project({ path })), { text: "Go", models })).body;
  await ended(t, items);
  const fork = await chatOf(t, items[0]);
  expect((await compare(t, fork, { text: "Again", models })).body.remedy).toMatch(/^Keep/);

  for (const folder of [fork.worktree, path]) git(t, folder, "init");
  git(
    t,
    fork.worktree,
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@example.invalid",
    "commit",
    "--allow-empty",
    "--message=Scaffold",
  );
  await expect(t.post(`/api/chats/${fork.id}/keep`)).rejects.toThrow("each hold a git repository");
  rmSync(join(path, ".git"), { recursive: true });
  await t.post(`/api/chats/${fork.id}/keep`);
  expect(git(t, path, "log", "--format=%s")).toBe("Scaffold");
});

test("an edit that is saved while a folder is being copied is not overwritten later", async () => {
  const t = await install({ server: "none" });
  const others = Array.from({ length: 1500 }, (_, index) => [`z/${index}`, ""]);
  const [path, copy] = [t.folder({ "a.txt": "one\n", ...Object.fromEntries(others) }), join(t.root, "copy")];
  const copying = makeCopy({ dataFolder: t.dataFolder }, path, copy);
  while (!existsSync(join(copy, "z/0"))) await setImmediate();
  t.folder({ "a.txt": "mine\n" }, path);
  await copying;
  t.folder({ "a.txt": "the agent's\n" }, copy);
  await expect(applyCopy(copy, path)).rejects.toThrow("a.txt changed in");
});
