import { copyFileSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, driveModes, how, install, timesSent } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { claudeSession, fixtures, importChat, importPath, lines, save } from "./transcripts.ts";

const allChats = async (it) => (await it.get("/api/chats?limit=200")).items;
const kindsOf = ({ skipped }) => Object.fromEntries(skipped.map(({ file, kind }) => [basename(file), kind]));

/** Each is too large for one transaction. */
function saveLongChats(folder, count) {
  for (let chat = 0; chat < count; chat++) {
    const session = claudeSession();
    for (let turn = 0; turn < 400; turn++) session.exchange(`question ${turn}`, `answer ${turn}`);
    save(folder, `${chat}.jsonl`, session);
  }
}

test("every file is accounted for, whatever it is named, and none is changed", async () => {
  const it = await install();
  const folder = it.folder({ "empty.jsonl": "", "notes.md": "# Notes\n", "data.jsonl": '{"type":"row"}\n' });
  const session = claudeSession().exchange("hello", "hi");
  const file = save(folder, "deep/down/chat.txt", `${session.text()}{"broken\n`);
  save(folder, "copy.jsonl", session);
  save(folder, "video.bin", Buffer.alloc(2_000_000, 200));
  save(folder, "snapshots.jsonl", '{"type":"file-history-snapshot","snapshot":{}}\n');
  save(folder, "agent-1.jsonl", claudeSession({ isSidechain: true, agentId: "1" }).exchange("a", "b"));
  symlinkSync(folder, join(folder, "loop"));
  symlinkSync("/no/such/file", join(folder, "dangling"));
  const before = statSync(file).ctimeMs;

  const done = await importPath(it, folder);
  expect(done).toMatchObject({ status: "done", progress: { files: 9, filesDone: 9, chats: 1 }, chats: [{ file }] });
  expect(kindsOf(done)).toEqual({
    "agent-1.jsonl": "other",
    "copy.jsonl": "known",
    dangling: "failed",
    "data.jsonl": "other",
    "empty.jsonl": "empty",
    "notes.md": "other",
    "snapshots.jsonl": "empty",
    "video.bin": "other",
  });
  expect(done.damage).toMatchObject([{ file, line: 3 }]);
  await it.delete(`/api/imports/${done.id}`);
  expect(statSync(file).ctimeMs).toBe(before);
});

test("a bad path is refused with its cause", async () => {
  const it = await install();
  const detailOf = async (body) => (await it.request("POST", "/api/imports", body)).body.detail;
  expect(await detailOf({ path: "/no/such/place" })).toContain("does not exist");
  expect(await detailOf({ path: "here" })).toContain("is relative");
  expect(await detailOf({ path: "/a\0b" })).toContain("cannot be opened");
  expect(await detailOf({})).toContain("None of the usual folders exists");
  expect((await it.request("GET", "/api/imports/nothing")).status).toBe(404);
});

test("with no path it previews the usual folders, and stores nothing until asked", async () => {
  const it = await install();
  save(it.home, ".claude/projects/-shop/a.jsonl", readFileSync(join(fixtures, "claude-code.jsonl")));
  save(it.home, ".codex/sessions/2026/03/02/b.jsonl", readFileSync(join(fixtures, "codex.jsonl")));
  save(it.home, `.claude/projects/throughline-${"a".repeat(32)}/ours.jsonl`, claudeSession().exchange("a", "b"));
  const terminal = `.claude/projects/throughline-terminal-${crypto.randomUUID()}`;
  save(it.home, `${terminal}/copy.jsonl`, claudeSession().exchange("c", "d"));
  const { folders } = await it.post("/api/imports/preview", {});
  expect(folders.map(({ path }) => path).sort()).toEqual(["/home/me/bakery", "/home/me/garden"]);
  expect(await allChats(it)).toEqual([]);
  expect((await importPath(it, undefined)).chats).toHaveLength(2);
  expect(await it.post("/api/imports/preview", {})).toMatchObject({ folders: [], unchanged: 2 });

  // Its start looks like a prompt, and only a full read shows that it is none.
  const onlyCommand = claudeSession();
  onlyCommand.user("<command-name>/status</command-name>");
  onlyCommand.user("<local-command-stdout>Fine</local-command-stdout>");
  save(it.home, ".claude/projects/-shop/c.jsonl", onlyCommand);
  expect((await importPath(it, undefined)).chats).toEqual([]);
  expect(await it.post("/api/imports/preview", {})).toMatchObject({ folders: [], unchanged: 2, otherFiles: 3 });
});

test("chats of one folder share a project, also one that was there before", async () => {
  const it = await install();
  const project = await it.project();
  const chats = [];
  for (const cwd of [project.path, "C:\\work\\shop", "C:\\work\\shop"]) {
    chats.push(await importChat(it, claudeSession({ cwd }).exchange("a", "b")));
  }
  const { items } = await it.get("/api/projects");
  expect(items).toMatchObject([{ standIn: null }, { name: "shop", path: "C:\\work\\shop" }]);
  expect(chats.map(({ projectId }) => projectId)).toEqual([project.id, items[1].id, items[1].id]);
});

test("a chat whose folder is gone goes on in a stand-in, until its project is given the right one", async () => {
  const it = await install();
  const done = await importPath(it, save(it.folder(), "a.jsonl", claudeSession().exchange("remember plums", "ok")));
  const [chat] = done.chats;
  const [{ projectId, path }] = done.missingFolders;
  expect(path).toBe("/no/such/shop");
  const { standIn } = await it.patch(`/api/projects/${projectId}`, { permissions: "allow" });

  it.api.next(bash("pwd"));
  expect(how(await it.say(chat, "where?"))).toBe("done rebuild/imported");
  expect(it.lastRequest.text).toContain(standIn);
  expect(lines(await it.messages(chat))[2]).toMatch(/^notice: The folder \/no\/such\/shop does not exist/);

  const moved = await it.patch(`/api/projects/${projectId}`, { path: it.folder({ "found.txt": "" }) });
  expect(moved.standIn).toBeNull();
  it.api.next(bash("ls"));
  expect(how(await it.say(chat, "and now?"))).toBe("done rebuild/folder_changed");
  expect(it.lastRequest.text).toMatch(/remember plums.*found\.txt/s);
  expect((await importChat(it, claudeSession().exchange("later", "ok"))).projectId).toBe(projectId);
});

describe("a second import", () => {
  test("gives the chat that one import of the whole file gives, wherever the file was cut", async () => {
    const it = await install();
    const build = () => {
      const session = claudeSession();
      const usage = (output_tokens) => ({ id: "m", usage: { input_tokens: 5, output_tokens } });
      session.user("one");
      const call = session.call("a", {}, usage(1));
      session.call("b", {}, usage(9));
      session.result("b", "B");
      session.result("a", "A", { parentUuid: call.uuid });
      const fork = session.assistant("1");
      session.exchange("two", "2").user("three", { parentUuid: fork.uuid });
      session.assistant("3");
      return session.text();
    };
    const stateOf = async (chat) => ({
      messages: lines(await it.messages(chat)),
      branches: (await it.get(`/api/chats/${chat.id}/branches`)).items.map(({ lastPrompt }) => lastPrompt),
      turns: (await it.get(`/api/chats/${chat.id}/turns`)).items.map(({ status, reply, usage }) => [
        status,
        reply,
        usage.outputTokens,
      ]),
    });
    const whole = await stateOf(await importChat(it, build()));
    for (let kept = 1; kept < 10; kept++) {
      const text = build();
      const torn = text.slice(0, text.split("\n", kept).join("\n").length + 30);
      const file = save(it.folder(), "a.jsonl", torn);
      const [chat] = (await importPath(it, file)).chats;
      expect(await importPath(it, save(file, "", text))).toMatchObject({ chats: [], skipped: [{ kind: "appended" }] });
      expect(await stateOf(chat)).toEqual(whole);
    }
  });

  test("follows a file back to a branch that it had left", async () => {
    const it = await install();
    const session = claudeSession().exchange("one", "1");
    session.user("uno", { parentUuid: null });
    const file = save(it.folder(), "a.jsonl", session);
    const [chat] = (await importPath(it, file)).chats;
    session.user("two", { parentUuid: session.records[1].uuid });
    await importPath(it, save(file, "", session));
    expect(lines(await it.messages(chat))).toEqual(["user: one", "assistant: 1", "user: two"]);
    const { items } = await it.get(`/api/chats/${chat.id}/branches`);
    expect(items.map(({ lastPrompt }) => lastPrompt)).toEqual(["two", "uno"]);
  });

  test("knows a file that has moved, and adds what only a subagent's file has gained", async () => {
    const it = await install();
    const [folder, elsewhere] = [it.folder(), it.folder()];
    const session = claudeSession();
    session.user("go");
    session.call("t", { prompt: "dig" }, { name: "Agent" });
    session.assistant("started");
    const agent = claudeSession({ sessionId: session.id, isSidechain: true, agentId: "a" }).exchange("dig", "digging");
    copyFileSync(save(folder, "a.jsonl", session), join(elsewhere, "b.jsonl"));
    save(folder, "agent.jsonl", agent);
    const [chat] = (await importPath(it, folder)).chats;
    expect(kindsOf(await importPath(it, folder))).toEqual({ "a.jsonl": "known", "agent.jsonl": "part" });
    expect(kindsOf(await importPath(it, elsewhere))).toEqual({ "b.jsonl": "known" });
    agent.assistant("dug");
    save(folder, "agent.jsonl", agent);
    expect(kindsOf(await importPath(it, folder))).toEqual({ "a.jsonl": "appended", "agent.jsonl": "part" });
    expect(lines(await it.messages(chat)).slice(2)).toEqual([
      "[t] assistant: digging",
      "assistant: started",
      "[t] assistant: dug",
    ]);
  });

  test.each(driveModes)("adds to a chat that was continued here, and the model gets both (%s)", async (driveMode) => {
    const it = await install();
    const session = claudeSession({ cwd: (await it.project({ driveMode })).path }).exchange("apples", "ok");
    const file = save(it.folder(), "a.jsonl", session);
    const [chat] = (await importPath(it, file)).chats;
    it.api.next("noted");
    await it.say(chat, "pears");
    await importPath(it, save(file, "", session.exchange("plums", "ok")));
    expect(how(await it.say(chat, "which fruit?"))).toBe("done reattach/imported");
    expect(["apples", "pears", "plums"].map((fruit) => timesSent(it.lastRequest, fruit))).toEqual([1, 1, 1]);
    expect(it.refusals()).toEqual([]);
  });

  test("leaves a running turn alone, and says so", async () => {
    const it = await install();
    const session = claudeSession().exchange("apples", "ok");
    const file = save(it.folder(), "a.jsonl", session);
    const [chat] = (await importPath(it, file)).chats;
    it.api.next({ text: "thinking", stall: "after" });
    const turn = await it.send(chat, "wait", { model: "other/scripted" });
    await expect.poll(() => it.api.requests.length).toBe(1);
    const { skipped } = await importPath(it, save(file, "", session.exchange("plums", "ok")));
    expect(skipped).toMatchObject([{ kind: "failed", reason: expect.stringContaining("at work") }]);
    expect((await it.post(`/api/turns/${turn.id}/stop`)).id).toBe(turn.id);
    expect((await it.ended(turn)).status).toBe("stopped");
    await expect.poll(async () => (await importPath(it, file)).skipped[0].kind).toBe("appended");
  });
});

test.each(driveModes)("an undo keeps the continued chat, and its neighbours go on (%s)", async (driveMode) => {
  const it = await install();
  const [project, folder] = [await it.project({ driveMode }), it.folder()];
  const neighbour = await it.chat(project);
  await it.say(neighbour, "neighbour's word");
  for (const name of ["a", "b"])
    save(folder, name, claudeSession({ cwd: project.path }).exchange(`word of ${name}`, "ok"));
  save(folder, "c", claudeSession().exchange("in a project of its own", "ok"));
  const { id, chats } = await importPath(it, folder);
  await it.say(chats[0], "go on");
  const fork = await it.post(`/api/chats/${chats[1].id}/fork`, { afterEntry: (await it.messages(chats[1])).at(-1).id });

  const undone = await it.delete(`/api/imports/${id}`);
  const reasons = ["It was continued since.", "It was forked since."];
  expect(undone).toMatchObject({ status: "undone", kept: reasons.map((reason, at) => ({ id: chats[at].id, reason })) });
  for (const [chat, word] of [
    [neighbour, "neighbour's word"],
    [chats[0], "word of a"],
    [fork, "word of b"],
  ]) {
    expect((await it.say(chat, "again")).status).toBe("done");
    expect(timesSent(it.lastRequest, word)).toBeGreaterThan(0);
  }
  expect((await allChats(it)).map((chat) => chat.id).sort()).toEqual(
    [neighbour.id, chats[0].id, chats[1].id, fork.id].sort(),
  );
  expect((await it.get("/api/projects")).items).toHaveLength(1);
  expect((await importPath(it, folder)).chats).toHaveLength(1);
});

describe("an import that is cut short", () => {
  const count = (table) => `(select cast(count(*) as integer) from "${table}") as "${table}"`;
  const counts = `select ${["chats", "entries", "turns", "unfinishedChats"].map(count)}`;
  const countsOf = async (it) => (await runSql(it, counts))[0];
  const whole = (chats) => ({ chats, entries: chats * 800, turns: chats * 400, unfinishedChats: 0 });

  test.each([
    ["cancelled", "inside", (it, id) => it.post(`/api/imports/${id}/cancel`)],
    ["interrupted", "inside", (it) => it.restart()],
    ["interrupted", "child", (it) => it.restart("SIGKILL")],
  ])("is %s (%s), leaves no half chat, and is completed by the next", async (status, server, cut) => {
    const it = await install({ server });
    const folder = it.folder();
    saveLongChats(folder, 15);
    const { id } = await it.post("/api/imports", { path: folder });
    await expect
      .poll(() => countsOf(it), { interval: 20 })
      .toSatisfy((now) => now.chats > 0 && now.unfinishedChats > 0);
    await cut(it, id);

    const first = await it.get(`/api/imports/${id}`);
    expect(first.status).toBe(status);
    expect(await countsOf(it)).toEqual(whole(first.chats.length));
    // The files are imported in this order, and those far beyond the cut only gave it time.
    const names = readdirSync(folder).sort();
    for (const name of names.splice(first.chats.length + 2)) rmSync(join(folder, name));
    expect((await importPath(it, folder)).chats).toHaveLength(names.length - first.chats.length);
    expect(await countsOf(it)).toEqual(whole(names.length));
  });
});
