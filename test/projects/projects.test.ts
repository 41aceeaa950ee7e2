import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, how, install, other, timesSent } from "../harness/index.ts";
import { filesHolding, git, read, repository, run, summary } from "./repositories.ts";
import { weatherServer } from "./weather.ts";

const toolOutput = (t) => t.lastRequest.toolResults.at(-1).text.split("\n")[0];

test("after a promote, a move, an emptied trash and a deleted project, each turn lands with its own history", async () => {
  const t = await install({ api: { script: () => "Noted." } });
  const [home, away] = [await t.project({ instructions: "Be brief." }), await t.project()];
  const chats = { stays: await t.chat(home), promoted: await t.chat(home), moved: await t.chat(home) };
  const [binned, doomed] = [await t.chat(home), await t.chat(away)];
  for (const [word, chat] of Object.entries({ ...chats, binned, doomed })) await t.say(chat, `Codeword-${word}`);
  const fork = await t.post(`/api/chats/${binned.id}/fork`, { afterTurn: (await t.say(binned, "Shared")).id });
  await t.say(binned, "Codeword-private");
  async function lands(chat, word, expected) {
    expect(how(await t.say(chat, "Still there?"))).toBe(`done ${expected}`);
    expect(t.lastRequest.text.match(/Codeword-\w+/g)).toEqual([`Codeword-${word}`]);
  }
  const goesOn = "delta/prefix_matched";

  const promoted = await t.post(`/api/chats/${chats.promoted.id}/promote`, { name: "Its own" });
  const own = await t.get(`/api/projects/${promoted.projectId}`);
  expect(promoted.id).toBe(chats.promoted.id);
  expect(own).toMatchObject({ name: "Its own", kind: "notebook", instructions: "Be brief." });
  await lands(chats.promoted, "promoted", "rebuild/folder_changed");
  expect(t.lastRequest.text + t.lastRequest.system).toContain(own.path);
  await t.post(`/api/chats/${chats.moved.id}/move`, { projectId: own.id });
  await lands(chats.moved, "moved", "rebuild/folder_changed");
  await lands(chats.stays, "stays", goesOn);

  await t.delete(`/api/chats/${binned.id}`);
  expect(await t.delete("/api/trash")).toEqual({ chats: 1, keptFolders: [] });
  const lists = await t.follow("/api/events");
  expect(await t.delete(`/api/projects/${away.id}`)).toEqual({ chats: 1, keptFolders: [] });
  await expect
    .poll(() => lists.seen)
    .toContainEqual(expect.objectContaining({ type: "projectErased", projectId: away.id }));
  await lands(fork, "binned", "fork/tainted_fork");
  for (const [word, chat] of Object.entries(chats)) await lands(chat, word, goesOn);
  await run(t, chats.moved, "pwd");
  expect(toolOutput(t)).toBe(own.path);

  const ids = (await t.get("/api/chats")).items.map(({ id }) => id);
  expect(ids.sort()).toEqual([...Object.values(chats), fork].map(({ id }) => id).sort());
  expect((await t.request("POST", `/api/chats/${doomed.id}/turns`, { text: "Hello?" })).status).toBe(404);
  expect((await t.get("/api/search?q=Codeword-private")).items).toEqual([]);
  for (const word of ["Codeword-private", "Codeword-doomed"]) expect(filesHolding(t.dataFolder, word)).toEqual([]);
  expect([existsSync(away.path), t.transcripts().length, t.refusals()]).toEqual([true, 4, []]);
});

test("changed instructions reach an old chat with its cache, and so do MCP servers", async () => {
  const t = await install();
  const project = await t.project({ instructions: "Answer in French." });
  const chat = await t.chat(project);
  await t.say(chat, "Hello");
  await t.patch(`/api/projects/${project.id}`, { instructions: "Answer in Welsh." });
  expect(how(await t.say(chat, "Again"))).toBe("done reattach/system_prompt_changed");
  expect(timesSent(t.lastRequest, "Answer in Welsh.")).toBe(1);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);

  await t.patch(`/api/projects/${project.id}`, { mcpServers: { weather: weatherServer("Sleet") } });
  t.api.next({ toolCalls: [{ name: "mcp__weather__forecast" }] });
  expect(how(await t.say(chat, "Weather?"))).toBe("done reattach/toolset_changed");
  expect(toolOutput(t)).toContain("Sleet");
});

test("in batch mode, a chat works in a worktree of its own, and comes back once its work is committed", async () => {
  const t = await install({ api: { script: () => "Noted." } });
  const path = join(repository(t, { "app/a.txt": "one\n" }), "app");
  const project = await t.project({ path, driveMode: "batch", permissions: "ask" });
  const chat = await t.chat(project);
  await t.say(chat, "Codeword-kiwi");
  const { worktree } = await t.post(`/api/chats/${chat.id}/worktree`, { branch: "fix/a" });
  t.api.next(bash("touch made.txt"), "Done.");
  const sent = await t.send(chat, "Make it");
  await t.post(`/api/approvals/${(await t.approval(chat)).id}`, { decision: "always" });

  expect(how(await t.ended(sent))).toBe("done rebuild/folder_changed");
  expect([readdirSync(worktree), readdirSync(path)]).toEqual([["a.txt", "made.txt"], ["a.txt"]]);
  expect((await t.get(`/api/projects/${project.id}`)).path).toBe(path);
  const status = await t.get(`/api/projects/${project.id}/status?chatId=${chat.id}`);
  expect([status.branch, summary(status)]).toEqual(["fix/a", ["added made.txt"]]);
  expect((await t.request("DELETE", `/api/chats/${chat.id}/worktree`)).body.detail).toContain("not committed");
  await t.post(`/api/projects/${project.id}/commits?chatId=${chat.id}`, { message: "Made" });
  await t.delete(`/api/chats/${chat.id}/worktree`);
  expect([existsSync(worktree), git(t, path, "log", "-1", "--format=%s", "fix/a")]).toEqual([false, "Made"]);
  expect(how(await t.say(chat, "Back"))).toBe("done rebuild/folder_changed");
  expect(timesSent(t.lastRequest, "Codeword-kiwi")).toBe(1);
});

test("a turn that is running during a move ends where it began, and the queued one runs in the new folder", async () => {
  const t = await install();
  const [from, to] = [await t.project(), await t.project()];
  const chat = await t.chat(from, { model: other });
  t.api.next(
    bash("echo $$ > pid; until [ -e go ]; do sleep 0.05; done; touch first"),
    "One.",
    bash("touch second"),
    "Two.",
  );
  const turns = [await t.send(chat, "First"), await t.send(chat, "Second")];
  await t.pidIn(from);
  await t.post(`/api/chats/${chat.id}/move`, { projectId: to.id });
  t.folder({ go: "" }, from.path);

  expect((await Promise.all(turns.map(t.ended))).map(how)).toEqual([
    "done bootstrap/new_chat",
    "done rebuild/folder_changed",
  ]);
  expect([existsSync(join(from.path, "first")), readdirSync(to.path)]).toEqual([true, ["second"]]);
});

test("there is one scratch project, and a chat promoted from it takes its own files along", async () => {
  const t = await install();
  expect((await t.get("/api/projects")).items).toEqual([]);
  const [scratch, again] = await Promise.all([t.post("/api/projects/scratch"), t.post("/api/projects/scratch")]);
  expect(again.id).toBe(scratch.id);
  const settings = { model: other, permissions: "allow" };
  const [chat, neighbour] = [await t.chat(scratch, settings), await t.chat(scratch, settings)];
  rmSync(scratch.path, { recursive: true });
  await run(t, chat, "mkdir notes; echo mine > notes/a.md; touch draft");
  await run(t, chat, "rm draft");
  await run(t, neighbour, "touch theirs");

  const refused = await t.request("POST", `/api/chats/${chat.id}/promote`, { name: "X", path: join(t.root, "none") });
  expect([refused.status, (await t.get("/api/projects")).items.length]).toEqual([400, 1]);
  const { projectId } = await t.post(`/api/chats/${chat.id}/promote`, { name: "../Ideas" });
  const { path } = await t.get(`/api/projects/${projectId}`);
  expect(path).toMatch(new RegExp(`^${t.dataFolder}/projects/ideas-\\w+$`));
  expect([readdirSync(path), read(path, "notes/a.md")]).toEqual([[".git", "notes"], "mine\n"]);
});

test("a clone is named for its repository, and a URL stays a URL", async () => {
  const t = await install();
  const source = repository(t, undefined, "widget.git");
  const project = await t.post("/api/projects", { url: `file://${source}/` });
  expect([project.name, project.kind, read(project.path, "README.md")]).toEqual(["widget", "clone", "# Hello\n"]);

  const mark = join(t.root, "ran");
  for (const url of [`--upload-pack=touch ${mark}`, `ext::sh -c touch% ${mark}`, join(t.root, "none")]) {
    expect((await t.request("POST", "/api/projects", { url })).body).toMatchObject({
      status: 400,
      detail: expect.stringContaining("git clone failed"),
    });
  }
  for (const bad of [{}, { url: source, path: source }, { name: "N", mcpServers: { "a b": { command: "x" } } }]) {
    expect((await t.request("POST", "/api/projects", bad)).status).toBe(400);
  }
  expect([existsSync(mark), readdirSync(join(t.dataFolder, "projects")).length]).toEqual([false, 1]);
});

test("deleting a project deletes only a folder that Throughline made, and only on request", async () => {
  const t = await install();
  const url = repository(t);
  const [kept, removed, repointed] = await Promise.all([1, 2, 3].map(() => t.post("/api/projects", { url })));
  await t.patch(`/api/projects/${repointed.id}`, { path: url });
  const busy = await t.chat(kept, { model: other });
  t.api.next({ text: "Thinking", stall: "after" });
  await t.send(busy, "Take your time");

  expect(await t.delete(`/api/projects/${kept.id}`)).toEqual({ chats: 1, keptFolders: [kept.path] });
  await t.delete(`/api/projects/${removed.id}?files=delete`);
  expect((await t.request("DELETE", `/api/projects/${repointed.id}?files=delete`)).status).toBe(400);
  expect([kept.path, removed.path, url].map(existsSync)).toEqual([true, false, true]);
  expect((await t.get("/api/projects")).items.map(({ id }) => id)).toEqual([repointed.id]);
});

test("a worktree is shared with forks, goes with the last of them, and is kept while it holds work", async () => {
  const t = await install();
  const project = await t.project({ path: repository(t) });
  const [chat, dirty] = [await t.chat(project, { model: other }), await t.chat(project, { model: other })];
  const add = ({ id }, branch) => t.request("POST", `/api/chats/${id}/worktree`, { branch });
  const erase = ({ id }) => t.delete(`/api/chats/${id}`).then(() => t.delete(`/api/trash/${id}`));
  for (const branch of ["--force", "a..b", "a b"]) expect((await add(chat, branch)).status).toBe(400);
  expect((await add(chat, "main")).body.detail).toMatch(/already (checked out|used)/);
  expect((await add(await t.chat(), undefined)).body.detail).toContain("not in a git repository");

  const [{ worktree }, { worktree: withWork }] = [(await add(chat)).body, (await add(dirty)).body];
  const fork = await t.post(`/api/chats/${chat.id}/fork`, { afterEntry: null });
  await run(t, dirty, "touch work");
  expect((await t.request("DELETE", `/api/trash/${chat.id}`)).status).toBe(409);
  await erase(chat);
  expect([fork.worktree, existsSync(worktree)]).toEqual([worktree, true]);
  await erase(fork);
  expect(existsSync(worktree)).toBe(false);
  expect((await erase(dirty)).keptFolders).toEqual([withWork]);

  const bereft = await t.chat(project, { model: other });
  rmSync((await add(bereft)).body.worktree, { recursive: true });
  expect((await t.say(bereft, "Hello")).error.remedy).toContain("leave its worktree");
  await t.delete(`/api/chats/${bereft.id}/worktree`);
  expect((await t.say(bereft, "Hello")).status).toBe("done");
});
