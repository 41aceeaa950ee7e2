import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { addTrigger, leapDay, runNow, runsOf, statusesOf } from "./automation/steps.ts";
import { briefCli } from "./harness/cli.ts";
import { bash, claude, driveModes, how, install, isRunning, other, timesSent } from "./harness/index.ts";
import { runSql } from "./harness/sql.ts";

/** A project whose agents each note their process id, once they have read their transcript. */
async function watchedProject(t, settings = {}) {
  const hook = { type: "command", command: "echo $PPID >> started" };
  const hooks = { SessionStart: [{ hooks: [hook] }] };
  const path = t.folder({ ".claude/settings.json": JSON.stringify({ hooks }), started: "" });
  const started = () => readFileSync(join(path, "started"), "utf8").split("\n").filter(Boolean);
  /** Gives the id of the process that was started ahead. */
  async function prepare(chat) {
    const { length } = started();
    await t.post(`/api/chats/${chat.id}/prepare`);
    await expect.poll(started).toHaveLength(length + 1);
    return started().at(-1);
  }
  return { project: await t.project({ path, ...settings }), started, prepare };
}

function rowsOf(t, tables = ["chats", "entries", "events", "bindings", "turns"]) {
  return Promise.all(tables.map((table) => runSql(t, `select * from ${table}`)));
}

const ended = (pid) => expect.poll(() => isRunning(pid)).toBe(false);

describe.each(driveModes)("in %s mode", (driveMode) => {
  test("a process that was started ahead writes nothing, and its turn reports that start", async () => {
    const t = await install();
    const { project, started, prepare } = await watchedProject(t, { driveMode });
    const chat = await t.chat(project);
    async function preparedTurn(text) {
      const [rows, requests] = [await rowsOf(t), t.api.requests.length];
      const pid = await prepare(chat);
      await t.post(`/api/chats/${chat.id}/prepare`);
      expect([await rowsOf(t), t.api.requests.length]).toEqual([rows, requests]);
      const turn = await t.say(chat, text);
      expect([started().at(-1), turn.continuity.attempts, timesSent(t.lastRequest, text)]).toEqual([pid, 1, 1]);
      return turn;
    }

    const first = await preparedTurn("Aardvark");
    expect(how(first)).toBe("done bootstrap/new_chat");
    await t.restart();
    const closed = driveMode === "batch" ? "batch_mode" : "session_shutdown";
    expect(how(await preparedTurn("Badger"))).toBe(`done reattach/${closed}`);
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);

    await t.post(`/api/chats/${chat.id}/rewind`, { afterTurn: first.id });
    await t.patch(`/api/projects/${project.id}`, { instructions: "Mind the gap" });
    expect(how(await preparedTurn("Coyote"))).toBe("done fork/branch_diverged");
    const sent = ["You said: Aardvark", "Badger", "Mind the gap"].map((text) => timesSent(t.lastRequest, text));
    expect(sent).toEqual([1, 0, 1]);
    await t.restart();
    expect(how(await t.say(chat, "Dingo"))).toBe(`done reattach/${closed}`);
    expect([t.lastRequest.cache.uncachedBytes < 2000, t.refusals()]).toEqual([true, []]);
  });
});

test("whatever changes before the send, the turn runs as it would have, and the process ends", async () => {
  const t = await install();
  const { project, prepare } = await watchedProject(t);
  const chat = await t.chat(project);
  const first = await t.say(chat, "Aardvark");
  const patch = (changes) => () => t.patch(`/api/chats/${chat.id}`, changes);
  const changes = {
    "reattach/thinking_level_selected": patch({ thinking: "off" }),
    "reattach/session_shutdown": patch({ permissions: "ask" }),
    "rebuild/transcript_missing": (pid) => {
      // Otherwise the process may still be writing down its hook's run, and begin the file anew.
      process.kill(Number(pid), "SIGSTOP");
      for (const path of t.transcripts()) rmSync(path);
    },
    "reattach/model_changed": patch({ model: "claude/claude-haiku-4-5" }),
    "fork/branch_diverged": () => t.post(`/api/chats/${chat.id}/rewind`, { afterTurn: first.id }),
    "rebuild/model_selected": patch({ model: other }),
  };
  for (const [expected, change] of Object.entries(changes)) {
    await t.restart();
    const pid = await prepare(chat);
    await change(pid);
    expect(how(await t.say(chat, "Go on"))).toBe(`done ${expected}`);
    expect([isRunning(pid), timesSent(t.lastRequest, "You said: Aardvark")]).toEqual([false, 1]);
  }
  expect(t.refusals()).toEqual([]);
});

test("an unused process ends with its time, its chat, its project's settings or the server, and leaves nothing", async () => {
  const t = await install();
  const { project, prepare } = await watchedProject(t);
  const parent = await t.chat(project, { model: other });
  const { id: afterTurn } = await t.say(parent, "Aardvark");
  await t.patch(`/api/chats/${parent.id}`, { model: claude });
  const sessions = await rowsOf(t, ["sessions"]);
  const ends = [
    (chat) => t.delete(`/api/chats/${chat.id}`),
    (chat) => t.patch(`/api/chats/${chat.id}`, { archived: true }),
    () => t.patch(`/api/projects/${project.id}`, { permissions: "ask" }),
    (_, pid) => process.kill(Number(pid), "SIGKILL"),
    () => {
      t.configure({ pool: { idleSeconds: 2 } });
      return t.restart();
    },
    () => {},
  ];
  for (const end of ends) {
    const chat = await t.post(`/api/chats/${parent.id}/fork`, { afterTurn });
    const pid = await prepare(chat);
    expect(t.transcripts()).toHaveLength(1);
    await end(chat, pid);
    await ended(pid);
    await expect.poll(async () => [t.transcripts(), await rowsOf(t, ["sessions"])]).toEqual([[], sessions]);
  }
  expect(t.api.requests).toHaveLength(1);
});

test("it may take the seat of an idle chat, but not of a busy one, and gives way to any turn", async () => {
  const t = await install({ config: { pool: { maxProcesses: 1 } } });
  const { project, started, prepare } = await watchedProject(t, { permissions: "ask" });
  const [busy, typing] = [await t.chat(project), await t.chat(project)];
  t.api.next(bash("touch file"));
  const turn = await t.send(busy, "Ask first");
  const { id } = await t.approval(busy);
  await t.post(`/api/chats/${typing.id}/prepare`);
  await t.post(`/api/approvals/${id}`, { decision: "allow" });
  expect([(await t.ended(turn)).status, started().length]).toEqual(["done", 1]);

  const pid = await prepare(typing);
  expect(isRunning(started()[0])).toBe(false);
  expect([how(await t.say(busy, "Back")), isRunning(pid)]).toEqual(["done reattach/capacity", false]);
  await t.delete(`/api/chats/${typing.id}`);
  expect((await t.request("POST", `/api/chats/${typing.id}/prepare`)).status).toBe(410);
});

test("an agent that was closed with work in the background calls no model when it is started ahead", async () => {
  const t = await install();
  const { project, prepare } = await watchedProject(t);
  const chat = await t.chat(project);
  t.api.next(bash("sleep 600", { run_in_background: true }));
  await t.say(chat, "Start it");
  await t.restart();
  const { length } = t.api.requests;
  await prepare(chat);
  await new Promise((resolve) => setTimeout(resolve, 1500));
  expect(t.api.requests).toHaveLength(length);
  expect(how(await t.say(chat, "Go on"))).toBe("done reattach/session_shutdown");
});

test("`send` has the agent start while its prompt is still coming down a pipe", async () => {
  const t = await install();
  const { project, started } = await watchedProject(t);
  const { id } = await t.chat(project);
  const [node, ...cli] = briefCli;
  const child = spawn(node, [...cli, "send", "--chat", id], { env: t.env });
  await expect.poll(started).toHaveLength(1);
  child.stdin.end("At last");
  expect([(await once(child, "close"))[0], started().length, t.lastRequest.prompt]).toEqual([0, 1, "At last"]);
});

test("`send` does so for a new chat too, which is erased if no prompt comes", async () => {
  const t = await install();
  const { project, started } = await watchedProject(t);
  const [node, ...cli] = briefCli;
  const chats = async () => (await t.get("/api/chats")).items;
  async function waiting(count, ...flags) {
    const child = spawn(node, [...cli, "send", "--project", project.id, ...flags], { env: t.env });
    await expect.poll(started).toHaveLength(count);
    return child;
  }
  const interrupted = await waiting(1);
  // Ctrl-C also ends the program that feeds the pipe, so the signal and the end of half a prompt come together.
  interrupted.kill("SIGSTOP");
  await new Promise((resolve) => interrupted.stdin.end("Half a pro", resolve));
  interrupted.kill("SIGINT");
  interrupted.kill("SIGCONT");
  expect([await once(interrupted, "close"), await chats(), t.api.requests]).toEqual([[null, "SIGINT"], [], []]);

  const child = await waiting(2, "--permissions", "plan");
  child.stdin.end("At last");
  expect([(await once(child, "close"))[0], started().length, t.lastRequest.prompt]).toEqual([0, 2, "At last"]);
  expect(await chats()).toHaveLength(1);

  const late = await waiting(3);
  await t.delete(`/api/chats/${(await chats()).find(({ title }) => !title).id}`);
  late.stdin.end("/model other/scripted");
  expect((await once(late, "close"))[0]).toBe(0);
});

/** Makes every trigger due in four seconds, and gives that time. */
async function makeDueSoon(t, project) {
  const soon = Date.now() + 4000;
  await runSql(t, `update triggers set "nextRunAt" = '${new Date(soon).toISOString()}'`);
  // A change to any trigger has the clock look again.
  await addTrigger(t, project, { cron: leapDay });
  return soon;
}

test("a trigger that is nearly due has its agent started, under the trigger's own terms", async () => {
  const t = await install();
  const { project, started } = await watchedProject(t, { driveMode: "batch" });
  const standing = await addTrigger(t, project, { cron: leapDay, runIn: "standing", permissions: "plan" });
  const fresh = await addTrigger(t, project, { cron: leapDay, permissions: "plan" });
  await runNow(t, standing);
  await makeDueSoon(t, project);
  await expect.poll(started).toHaveLength(3);
  expect(t.api.requests.filter(({ prompt }) => prompt?.includes("Check the build"))).toHaveLength(1);
  await t.patch(`/api/triggers/${fresh.id}`, { name: "Renamed" });
  await statusesOf(t, standing).toEqual(["done", "done"]);
  await statusesOf(t, fresh).toEqual(["done"]);
  const [{ chatId }] = await runsOf(t, fresh);
  expect(await t.get(`/api/chats/${chatId}`)).toMatchObject({
    title: expect.stringMatching(/^Renamed, /),
    permissions: "plan",
  });
  expect([started().length, (await t.get("/api/chats")).items.length]).toEqual([3, 2]);
});

test("the chat that was made ahead of a run is erased if that run does not happen, unless someone has used it", async () => {
  const t = await install();
  const project = await t.project();
  // With no folder no agent starts, which this test has no need of.
  rmSync(project.path, { recursive: true });
  const add = (name) => addTrigger(t, project, { name, cron: leapDay, missed: "skip" });
  const [paused, deleted, missed, used] = await Promise.all(["Paused", "Deleted", "Missed", "Used"].map(add));
  const chats = () => runSql(t, "select id, title from chats order by title");
  const names = async () => (await chats()).map(({ title }) => title.split(",")[0]);
  const dueAt = await makeDueSoon(t, project);
  await expect.poll(names).toEqual(["Deleted", "Missed", "Paused", "Used"]);

  await t.send((await chats()).at(-1), "Hello", { model: other });
  for (const { id } of [paused, used]) await t.patch(`/api/triggers/${id}`, { paused: true });
  await t.delete(`/api/triggers/${deleted.id}`);
  expect(await names()).toEqual(["Missed", "Used"]);
  await t.stop();
  await delay(dueAt - Date.now() + 1);
  await t.start();
  await statusesOf(t, missed).toEqual(["skipped"]);
  await expect.poll(names).toEqual(["Used"]);
});
