import { appendFileSync, cpSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import watcher from "@parcel/watcher";
import { expect, onTestFinished, test, vi } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { cluster } from "../cluster/steps.ts";
import { install, other } from "../harness/index.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { geminiFile, insertRows, opencodeRows, openOpencode, piFile } from "./agents.ts";
import { claudeSession, fixtures, importPath, lines, save } from "./transcripts.ts";

const chatsOf = async (t) => (await t.get("/api/chats")).items;
const titles = (t) => expect.poll(async () => (await chatsOf(t)).map(({ title }) => title).sort());
const said = (t, chat) =>
  expect.poll(async () =>
    lines(await t.messages(chat))
      .map((line) => line.split(": ")[1])
      .join(" "),
  );
const follow = async (t) => (await t.request("PUT", "/api/following", { enabled: true })).body;

/** A session in Claude Code's usual folder. `write` appends what it has gained. */
function terminal(t, prompt, folder = "shop") {
  const session = claudeSession({ cwd: t.home }).exchange(prompt, "ok");
  const path = save(t.home, `.claude/projects/${folder}/${session.id}.jsonl`, session);
  let written = session.text().length;
  function write(end = session.text().length) {
    appendFileSync(path, session.text().slice(written, end));
    written = end;
  }
  return { session, path, write, say: (text) => session.exchange(text, "ok") && write() };
}

/** Changes a word that was read already. A reader that went back to it would store the record anew. */
function spoil({ path, session }) {
  writeFileSync(path, readFileSync(path, "utf8").replaceAll(session.records[2].uuid, crypto.randomUUID()), {
    flag: "r+",
  });
}

test("a session appears and grows by its new bytes, also after a restart, and loses nothing to its file", async () => {
  const t = await install();
  await follow(t);
  terminal(t, "ours", `throughline-${"0".repeat(32)}`);
  const one = terminal(t, "one");
  await titles(t).toEqual(["one"]);
  const [chat] = await chatsOf(t);
  const followed = () => expect.poll(async () => (await t.get(`/api/chats/${chat.id}`)).followed);
  await followed().toEqual({ program: "Claude Code", running: true, diverged: false });

  one.session.exchange("two", "ok").exchange("three", "ok", { padding: "x".repeat(limits.followedTailBytes) });
  one.write(one.session.text().length - 20);
  await said(t, chat).toBe("one ok two ok three");
  one.write(one.session.text().length - 1);
  await said(t, chat).toBe("one ok two ok three ok");
  one.write();
  spoil(one);
  one.say("four");
  await said(t, chat).toBe("one ok two ok three ok four ok");
  await t.stop();
  one.say("five");
  await t.start();
  await said(t, chat).toBe("one ok two ok three ok four ok five ok");
  expect((await t.get(`/api/chats/${chat.id}/branches`)).items).toHaveLength(1);

  const { followedQuietMs } = limits;
  onTestFinished(() => void Object.assign(limits, { followedQuietMs }));
  limits.followedQuietMs = 2500;
  one.session.records.length = 2;
  writeFileSync(one.path, one.session.exchange("anew", "ok").text());
  await said(t, chat).toBe("one ok anew ok");
  expect((await t.get(`/api/chats/${chat.id}/branches`)).items.map(({ lastPrompt }) => lastPrompt).sort()).toEqual([
    "anew",
    "five",
  ]);
  await followed().toMatchObject({ running: false });

  rmSync(join(t.home, ".claude"), { recursive: true });
  terminal(t, "next");
  await titles(t).toEqual(["next", "one"]);
  expect([(await chatsOf(t)).some(({ unread }) => unread), (await t.get("/api/following")).failed]).toEqual([
    false,
    [],
  ]);
});

test("a prompt goes on from the newest state, and then each side is a branch", async () => {
  const t = await install();
  const one = terminal(t, "one");
  await follow(t);
  await titles(t).toEqual(["one"]);
  const [chat] = await chatsOf(t);
  one.say("newest");
  t.api.next("fine", "fine");
  await t.say(chat, "here", { model: other });
  expect(t.lastRequest.text).toContain("newest");
  one.say("there");
  await expect.poll(async () => (await t.get(`/api/chats/${chat.id}`)).followed.diverged).toBe(true);
  one.say("further");
  await t.say(chat, "again", { model: other });
  await said(t, chat).toBe("one ok newest ok here fine again fine");
  const { items } = await t.get(`/api/chats/${chat.id}/branches`);
  expect(items.map(({ lastPrompt }) => lastPrompt).sort()).toEqual(["again", "further"]);
  expect(readFileSync(one.path, "utf8")).toBe(one.session.text());
});

test("a rewind here stands while the terminal goes on, until the user returns to its branch", async () => {
  const t = await install();
  const one = terminal(t, "one");
  one.say("two");
  await follow(t);
  await titles(t).toEqual(["one"]);
  const [chat] = await chatsOf(t);
  const branch = async (prompt) =>
    (await t.get(`/api/chats/${chat.id}/branches`)).items.find(({ lastPrompt }) => lastPrompt === prompt);
  await t.post(`/api/chats/${chat.id}/rewind`, { afterEntry: (await t.messages(chat))[1].id });
  one.say("three");
  await expect.poll(() => branch("three")).toBeDefined();
  await said(t, chat).toBe("one ok");
  await t.post(`/api/chats/${chat.id}/rewind`, { afterEntry: (await branch("three")).headEntry });
  one.say("four");
  await said(t, chat).toBe("one ok two ok three ok four ok");
  one.session.user("instead", { parentUuid: one.session.records[3].uuid });
  one.write();
  await said(t, chat).toBe("one ok two ok instead");
});

test("a command that only changes the chat does not keep it from following a rewind", async () => {
  const t = await install();
  const one = terminal(t, "one");
  one.say("two");
  await follow(t);
  await titles(t).toEqual(["one"]);
  const [chat] = await chatsOf(t);
  await t.say(chat, "/rename Mine");
  one.session.user("instead", { parentUuid: one.session.records[1].uuid });
  one.write();
  await said(t, chat).toBe("one ok instead");
});

test("a folder that cannot be watched or opened is reported, and tried again", async () => {
  const { followedRewatchMs } = limits;
  limits.followedRewatchMs = 500;
  const subscribe = vi.spyOn(watcher, "subscribe");
  subscribe.mockRejectedValue(new Error("inotify_add_watch on 'projects' failed: No space left on device"));
  onTestFinished(() => {
    subscribe.mockRestore();
    Object.assign(limits, { followedRewatchMs });
  });
  const t = await install();
  const faults = () => expect.poll(async () => (await t.get("/api/following")).failed.map(({ reason }) => reason));
  terminal(t, "one");
  const loop = join(t.home, ".claude/projects/loop");
  symlinkSync("loop", loop);
  await follow(t);
  await faults().toEqual(
    expect.arrayContaining([expect.stringContaining("max_user_watches"), "It cannot be opened (ELOOP)."]),
  );
  terminal(t, "two");
  await titles(t).toEqual(["one", "two"]);
  subscribe.mockRestore();
  rmSync(loop);
  await faults().toEqual([]);
});

test("what was erased, deleted or undone stays so, though its file grows or moves, and off is off", async () => {
  const t = await install();
  const undone = terminal(t, "undone");
  await t.delete(`/api/imports/${(await importPath(t, undone.path)).id}`);
  const [grown, moved] = [terminal(t, "grown"), terminal(t, "moved")];
  const { importId } = await follow(t);
  await titles(t).toEqual(["grown", "moved"]);
  for (const { id } of await chatsOf(t)) await t.library.chats.trash(id).then(() => t.library.chats.erase(id));
  for (const each of [undone, grown, moved]) each.say("more");
  renameSync(moved.path, `${moved.path}.moved`);
  const last = terminal(t, "last");
  await titles(t).toContain("last");
  await expect.poll(async () => (await t.get("/api/following")).waiting).toBe(0);
  await titles(t).toEqual(["last"]);

  await t.delete(`/api/projects/${(await chatsOf(t))[0].projectId}`);
  last.say("more");
  terminal(t, "later");
  await titles(t).toEqual(["later"]);

  await t.delete(`/api/imports/${importId}`);
  // The file that was moved is known only by reading it.
  rmSync(`${moved.path}.moved`);
  expect((await t.post("/api/imports/preview", {})).programs).toEqual([]);
  expect([await chatsOf(t), (await t.cli(["follow"])).stdout]).toEqual([[], expect.stringContaining("not followed")]);
});

test("a subagent joins its chat as it runs, and a Codex thread takes its new name", async () => {
  const t = await install();
  await follow(t);
  const one = terminal(t, "one");
  one.session.call("t", { prompt: "dig" }, { name: "Task" });
  one.write();
  await titles(t).toEqual(["one"]);
  const [chat] = await chatsOf(t);
  const agent = claudeSession({ sessionId: one.session.id, isSidechain: true, agentId: "a1" }).exchange("dig", "dug");
  const path = save(one.path.replace(".jsonl", ""), "subagents/agent-a1.jsonl", agent);
  await said(t, chat).toBe("one ok Task(t) dug");
  appendFileSync(path, `${JSON.stringify(agent.assistant("deeper"))}\n`);
  one.session.result("t", "done");
  one.write();
  await said(t, chat).toBe("one ok Task(t) dug deeper t=done");
  expect((await t.get(`/api/chats/${chat.id}/branches`)).items).toHaveLength(1);

  const rollout = join(t.home, ".codex/sessions/2026/03/01/rollout.jsonl");
  cpSync(join(fixtures, "codex.jsonl"), rollout);
  await titles(t).toHaveLength(2);
  const { id } = JSON.parse(readFileSync(rollout, "utf8").split("\n")[0]).payload;
  save(t.home, ".codex/session_index.jsonl", `${JSON.stringify({ id, thread_name: "Named" })}\n`);
  await titles(t).toEqual(["Named", "one"]);
});

test("Gemini CLI, opencode and pi grow into the chats that an import of their finished files makes", async () => {
  const t = await install();
  await follow(t);
  const files = [
    [geminiFile(), ".gemini/tmp/shop/chats/session.jsonl"],
    [piFile(), ".pi/agent/sessions/shop/session.jsonl"],
  ];
  const [rows, id] = [
    opencodeRows(),
    opencodeRows().find(({ table, parent_id }) => table === "session" && !parent_id).id,
  ];
  const ofSession = rows.filter((row) => row.id === id || row.session_id === id);
  const early = ofSession
    .filter(({ table }) => table === "message")
    .slice(0, 2)
    .map((row) => row.id);
  const isEarly = (row) => row.id === id || early.includes(row.message_id ?? row.id);
  const folder = t.folder({}, "home/.local/share/opencode");
  const database = openOpencode(join(folder, "opencode.db"), ofSession.filter(isEarly));
  onTestFinished(() => database.close());
  const rests = files.map(([from, to]) => {
    const bytes = readFileSync(from);
    return [save(t.home, to, bytes.subarray(0, bytes.length >> 1)), bytes.subarray(bytes.length >> 1)];
  });
  await titles(t).toHaveLength(3);
  for (const [path, rest] of rests) appendFileSync(path, rest);
  insertRows(
    database,
    ofSession.filter((row) => !isEarly(row)),
  );

  const whole = await install();
  await importPath(whole, t.home);
  const shown = async (it) =>
    (await Promise.all((await chatsOf(it)).map((chat) => it.messages(chat)))).map(lines).sort();
  await expect.poll(() => shown(t)).toEqual(await shown(whole));
});

test.skipIf(!hasPostgres)(
  "one switch has each server follow its own disk, and a file that both see is one chat",
  async () => {
    const [a, b] = (await cluster({ servers: 2 })).nodes;
    await follow(a);
    const [both, far] = [terminal(a, "both"), terminal(b, "far")];
    save(b.home, ".claude/projects/shop/same.jsonl", both.session);
    await titles(a).toEqual(["both", "far"]);
    const chat = (await chatsOf(a)).find(({ title }) => title === "far");
    far.say("more");
    await said(a, chat).toBe("far ok more ok");
    await a.say(chat, "here", { model: other });
    far.say("there");
    await expect.poll(async () => (await a.get(`/api/chats/${chat.id}`)).followed.diverged).toBe(true);
    await titles(b).toEqual(["both", "far"]);
  },
);
