import { expect, onTestFinished, test } from "vitest";
import { limits } from "../src/chat/limits.ts";
import { codex, command, installWithCodex, script } from "./harness/codex.ts";
import { bash, claude, install, other, timesSent } from "./harness/index.ts";

const runtimes = [
  [claude, bash],
  [codex, command],
  [other, bash],
];
const providers = (url) => ({
  codex: { kind: "codex", baseUrl: `${url}/v1` },
  other: { kind: "openai-compatible", baseUrl: `${url}/v1`, models: ["scripted"] },
});

async function installAll() {
  const t = await installWithCodex({ server: "none" });
  t.configure((url) => ({ providers: providers(url) }));
  await t.start();
  return t;
}

/** A chat whose first turn waits for the user to allow a command. */
async function busyChat(t, model = other, run = bash) {
  const chat = await t.chat(await t.project({ permissions: "ask" }), { model });
  t.api.next(run("touch made"));
  const first = await t.send(chat, "begin");
  const approval = await t.approval(chat);
  const allow = (more) => t.post(`/api/approvals/${approval.id}`, { decision: "allow", ...more });
  return { chat, first, allow };
}

async function queueOf(t, chat) {
  const { items } = await t.get(`/api/chats/${chat.id}/turns?open=true`);
  return items.reverse().map(({ status, held, prompts }) => `${held ?? status}: ${prompts[0].text}`);
}

test.each(runtimes)("on %s, what waits at a stop is held until it is released", async (model, run) => {
  const t = await installAll();
  const { chat } = await busyChat(t, model, run);
  const queued = await t.send(chat, "queued words");
  await t.send(chat, "steering words", { steer: true });
  expect((await t.post(`/api/chats/${chat.id}/hold`)).turn.status).toBe("stopped");
  await t.restart();
  expect((await t.get(`/api/chats/${chat.id}`)).status).toBe("idle");

  expect((await t.say(chat, "something else")).status).toBe("done");
  expect(t.lastRequest.text).not.toMatch(/queued words|steering words/);
  expect(await queueOf(t, chat)).toEqual(["stop: queued words", "stop: steering words"]);
  await t.patch(`/api/turns/${queued.id}`, { text: "better words" });
  expect(await queueOf(t, chat)).toEqual(["stop: better words", "stop: steering words"]);
  await t.ended(await t.post(`/api/turns/${queued.id}/release`));
  expect(["better words", "steering words"].map((text) => timesSent(t.lastRequest, text))).toEqual([1, 0]);
});

test("a plain stop lets the queue go on, and a held turn of another's goes on when the chat does", async () => {
  const t = await install();
  const plain = await busyChat(t);
  const next = await t.send(plain.chat, "next");
  await t.post(`/api/chats/${plain.chat.id}/stop`);
  expect((await t.ended(next)).status).toBe("done");

  const { chat } = await busyChat(t);
  const startedBy = { kind: "token", id: null, label: "a program" };
  const others = await t.library.send(chat.id, { text: "a task" }, undefined, { startedBy });
  await t.library.chats.hold(chat.id);
  expect(await queueOf(t, chat)).toEqual(["stop: a task"]);
  await t.say(chat, "go on");
  expect((await t.ended(others)).status).toBe("done");
});

test("a message waits while it is edited, and those behind it only for a while", async () => {
  const t = await install();
  const { chat, first, allow } = await busyChat(t);
  const [edited, left, last] = [await t.send(chat, "old"), await t.send(chat, "left"), await t.send(chat, "last")];
  await t.library.turns.beginEdit(edited.id);
  await allow();
  await t.ended(first);
  const { editHoldMs } = limits;
  onTestFinished(() => void Object.assign(limits, { editHoldMs }));
  Object.assign(limits, { editHoldMs: 300 });
  await t.library.turns.beginEdit(left.id);
  await t.patch(`/api/turns/${edited.id}`, { text: "new" });

  await t.ended(last);
  expect(t.api.requests.slice(2).map(({ prompt }) => prompt)).toEqual(["new", "last"]);
  expect(await queueOf(t, chat)).toEqual(["edit: left"]);
  expect((await t.ended(await t.library.turns.abandonEdit(left.id))).reply).toBe("You said: left");
  await expect(t.library.turns.beginEdit(left.id)).rejects.toThrow("left the queue");
});

test("a cancelled message goes back to its place once, and a rewind or a retry names what it cancelled", async () => {
  const t = await install();
  const { chat, first } = await busyChat(t);
  const file = await t.library.files.add(Buffer.from("some notes"), "notes.txt");
  const one = await t.send(chat, "one", { files: [file] });
  await t.send(chat, "two");
  await t.post(`/api/turns/${one.id}/stop`);
  const copy = await t.post(`/api/turns/${one.id}/restore`);
  expect((await t.post(`/api/turns/${one.id}/restore`)).id).toBe(copy.id);
  expect(await queueOf(t, chat)).toEqual(["running: begin", "queued: one", "queued: two"]);
  await expect(t.library.turns.restore(first.id)).rejects.toThrow("cancelled in the queue");

  await t.send(chat, "not taken in", { steer: true });
  t.api.next(bash("touch made"));
  const again = await t.post(`/api/chats/${chat.id}/retry`, { turn: first.id });
  expect(again.prompts).toMatchObject([{ text: "begin" }]);
  expect(again.cancelled).toMatchObject([{ text: "one", files: [file] }, { text: "two" }, { text: "not taken in" }]);
  await t.approval(chat);
  await t.send(chat, "three");
  const rewound = await t.post(`/api/chats/${chat.id}/rewind`, { afterEntry: null });
  expect(rewound.cancelled).toMatchObject([{ text: "three", startedBy: null }]);
});

test.each(runtimes)("on %s, a note beside an approval reaches the model, also in a retry", async (model, run) => {
  const t = await installAll();
  const { chat, first, allow } = await busyChat(t, model, run);
  const asked = t.api.requests.length;
  await allow({ reason: "/tmp is full, so stay here" });
  expect((await t.ended(first)).prompts).toHaveLength(2);
  expect(timesSent(t.api.requests[asked], "/tmp is full, so stay here")).toBe(1);

  await t.ended(await t.post(`/api/chats/${chat.id}/retry`, { turn: first.id, text: "start afresh" }));
  expect(t.lastRequest.prompt).toMatch(/start afresh\s+Note: \/tmp is full/);

  await t.patch(`/api/chats/${chat.id}`, { permissions: "plan" });
  await t.say(chat, "think first");
  // Claude reads the plan from a file that it names.
  const [file_path] = t.lastRequest.text.match(/\/\S+\/plans\/[\w-]+\.md/) ?? [];
  if (file_path) t.api.next({ toolCalls: [{ name: "Write", input: { file_path, content: "Do it all." } }] });
  const plan = { name: "ExitPlanMode", input: { plan: "Do it all." } };
  t.api.next(model === codex ? script(plan.name, plan.input) : { toolCalls: [plan] });
  const planning = await t.send(chat, "make a plan");
  const { id } = await t.approval(chat);
  const planned = t.api.requests.length;
  await t.post(`/api/approvals/${id}`, { decision: "allow", reason: "but skip the tests" });
  await t.ended(planning);
  expect(timesSent(t.api.requests[planned], "but skip the tests")).toBe(1);
  const said = (await t.messages(chat)).filter(({ role }) => role === "user");
  expect(said.at(-1).blocks).toEqual([{ type: "text", text: "but skip the tests" }]);
  expect(t.refusals()).toEqual([]);
});

test("the command line holds, lists, edits, cancels, restores and sends what waits", async () => {
  const t = await install();
  const { chat } = await busyChat(t);
  const [one, two] = [await t.send(chat, "one"), await t.send(chat, "two")];
  expect((await t.cli(["stop", chat.id])).stdout).toContain("2 messages are held");
  await t.cli(["queue", "edit", chat.id, one.id, "first"]);
  const [, undo] = (await t.cli(["queue", "cancel", chat.id, two.id])).stdout.match(/throughline (.*)/);
  await t.cli(undo.split(" "));
  expect((await t.cli(["queue", chat.id])).stdout).toMatch(/held +other\/scripted +first\n.*held .* two/);
  expect((await t.cli(["queue", "send", chat.id, one.id])).stdout).toContain("first");
  expect((await t.cli(["rewind", chat.id, "--after", "1"])).stderr).toContain("Taken off the queue:\n> two");
});

test("the command line follows a steering prompt into a turn of its own", async () => {
  const t = await install();
  const { chat, first } = await busyChat(t);
  const command = t.cli(["send", "--chat", chat.id, "--steer", "too late"]);
  await expect.poll(async () => (await t.get(`/api/turns/${first.id}`)).prompts).toHaveLength(2);
  await t.post(`/api/turns/${first.id}/stop`);
  expect(await command).toMatchObject({ code: 0, stdout: "You said: too late\n" });
});

test("on Claude, a command with a redirection or a pipe never asks again once it is always allowed", async () => {
  const t = await install();
  const project = await t.project({ permissions: "ask" });
  const commands = [bash("echo hi > out.txt"), bash("node --version | tee v.txt")];
  const chat = await t.chat(project);
  t.api.next(...commands, ...commands);
  const turn = await t.send(chat, "go");
  for (const _ of commands) await t.post(`/api/approvals/${(await t.approval(chat)).id}`, { decision: "always" });
  expect((await t.ended(turn)).status).toBe("done");
  for (const model of [claude, other]) {
    t.api.next(...commands);
    expect((await t.say(await t.chat(project, { model }), "again")).status).toBe("done");
    expect(t.lastRequest.toolResults).toMatchObject([{ text: expect.stringMatching(/^v\d+\.\d+/) }]);
  }
});
