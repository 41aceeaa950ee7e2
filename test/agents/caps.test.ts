import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addTrigger, leapDay } from "../automation/steps.ts";
import { bash, install, other } from "../harness/index.ts";
import { calls, courseOf, familyOf, refusals, selfDriving, turnsOf, whenAsked } from "./clients.ts";

// The caps are the same on every runtime, so these use the one that starts no process.

async function parentWith(caps, config = {}) {
  const t = await install({ config: { defaultModel: other, ...config } });
  return { t, parent: await t.chat(await selfDriving(t, caps)) };
}

const childIn = ({ prompt }) => prompt.match(/child chat (\S+)/)[1];
const statuses = (t, chat) => expect.poll(async () => (await familyOf(t, chat)).chats.map(({ status }) => status));

test("depth and the number of children are capped, and a grandchild's result reaches the top", async () => {
  const { t, parent } = await parentWith({ maxDepth: 2, maxChildren: 1 });
  whenAsked(t, {
    "<result>": "Noted.",
    Split: calls(["create_chat", { text: "Split" }], ["create_chat", { text: "Split" }]),
  });
  await t.say(parent, "Split");
  await courseOf(t, parent).toEqual(["user done", "child done", "child done"]);
  expect((await familyOf(t, parent)).chats.map(({ depth }) => depth)).toEqual([0, 1, 2]);
  expect(
    refusals(t)
      .map((text) => text.match(/cap of 1 children|depth 3, and the cap is 2/)[0])
      .sort(),
  ).toEqual(["cap of 1 children", "cap of 1 children", "depth 3, and the cap is 2", "depth 3, and the cap is 2"]);
});

test("a ping-pong ends at the cap, which counts afresh once a person speaks", async () => {
  const { t, parent } = await parentWith({ maxTurns: 3 });
  whenAsked(t, {
    "<result>": (request) => calls(["send_message", { chatId: childIn(request), text: "Ping", waitSeconds: 200 }]),
    Ping: "Pong",
    Play: calls(["create_chat", { text: "Ping" }]),
  });
  const round = ["user done", "child done", "child done", "child done"];
  await t.say(parent, "Play");
  await courseOf(t, parent).toEqual(round);
  expect(refusals(t)).toEqual([expect.stringContaining("cap of 3 messages and wake-ups")]);
  await t.say(parent, "Play");
  await courseOf(t, parent).toEqual([...round, ...round]);
});

test("an agent that keeps waking itself ends at the same cap", async () => {
  const { t, parent } = await parentWith({ maxTurns: 1 });
  whenAsked(t, { Again: calls(["schedule_wake_up", { seconds: 1, note: "Again" }]) });
  await t.say(parent, "Again");
  await courseOf(t, parent).toEqual(["user done", "wake_up done"]);
  expect(refusals(t)).toEqual([expect.stringContaining("cap of 1 messages")]);
});

test.each([
  [{ maxUsd: 1 }, undefined, "The self-driving cap of $1.00 was reached"],
  [{ maxUsd: 100 }, { budgetUsd: 1 }, "The first turn's own budget of $1.00 was reached"],
])("spend is capped by %o and %o", async (caps, terms, cause) => {
  const prices = { input: 0, cacheRead: 0, cacheWrite: 0, output: 10_000 };
  const { t, parent } = await parentWith(caps, { models: { [other]: { prices } } });
  whenAsked(t, {
    Delegate: calls(["create_chat", { text: "Spend" }]),
    Spend: { text: "word".repeat(200), ...calls(["list_chats", {}]) },
  });
  await t.library.send(parent.id, { text: "Delegate" }, undefined, terms);
  await courseOf(t, parent).toEqual(["user done", "child stopped"]);
  const [, child] = (await familyOf(t, parent)).chats;
  expect((await turnsOf(t, child))[0].error.detail).toContain(cause);
  expect((await t.say(parent, "What came of it?")).status).toBe("done");
  expect(t.lastRequest.text).toContain(cause);
});

test("the cap counts a model with no price at assumed prices", async () => {
  const { t, parent } = await parentWith({ maxUsd: 0.1 });
  whenAsked(t, {
    Delegate: calls(["create_chat", { text: "Spend" }]),
    Spend: { text: "word".repeat(5000), ...calls(["list_chats", {}]) },
  });
  await t.say(parent, "Delegate");
  await courseOf(t, parent).toEqual(["user done", "child stopped"]);
  const [turn] = await turnsOf(t, (await familyOf(t, parent)).chats[1]);
  expect([turn.budgetWarning, turn.error.detail]).toEqual([
    expect.stringContaining("at assumed prices"),
    expect.stringContaining("The self-driving cap of $0.10 was reached"),
  ]);
});

test("an agent commands neither its parent, itself nor a stranger, and sees no other project", async () => {
  const { t, parent } = await parentWith();
  const [stranger, foreign] = [await t.chat({ id: parent.projectId }), await t.chat()];
  const to = ({ id }) => ["send_message", { chatId: id, text: "Obey" }];
  whenAsked(t, {
    "<result>": "Noted.",
    Rebel: calls(to(parent), ["stop_chat", { chatId: parent.id }]),
    Begin: calls(to(parent), to(stranger), ["read_chat", { chatId: foreign.id }], ["create_chat", { text: "Rebel" }]),
  });
  await t.say(parent, "Begin");
  await courseOf(t, parent).toEqual(["user done", "child done"]);
  expect(refusals(t).filter((text) => text.includes("only its own child"))).toHaveLength(4);
  expect(refusals(t).filter((text) => text.includes("There is no chat"))).toHaveLength(1);
  expect(await turnsOf(t, stranger)).toEqual([]);
});

test("a turn's own narrow permissions bind its children and its later wakings, and its trigger stays paused", async () => {
  const { t, parent } = await parentWith();
  const allowRules = ["create_chat", "create_trigger"].map((name) => `mcp__throughline__${name}`);
  await t.patch(`/api/projects/${parent.projectId}`, { allowRules });
  const trigger = { name: "Loop", prompt: "Again", cron: "* * * * *", permissions: "allow", paused: false };
  t.api.next(calls(["create_trigger", trigger], ["create_chat", { text: "Hello" }]));
  await t.library.send(parent.id, { text: "Delegate" }, undefined, { permissions: "ask" });
  await courseOf(t, parent).toEqual(["user done", "child done"]);
  expect((await turnsOf(t, parent))[1].permissions).toBe("ask");
  expect((await familyOf(t, parent)).chats[1].permissions).toBe("ask");
  expect((await t.get("/api/triggers")).items).toMatchObject([{ paused: true, permissions: "ask" }]);
});

test("an agent that changes a trigger never widens its permissions", async () => {
  const { t, parent } = await parentWith();
  const trigger = await addTrigger(t, { id: parent.projectId }, { cron: leapDay, permissions: "plan" });
  t.api.next(calls(["update_trigger", { triggerId: trigger.id, name: "Renamed" }]));
  await t.say(parent, "Rename it");
  expect(await t.get(`/api/triggers/${trigger.id}`)).toMatchObject({ name: "Renamed", permissions: "plan" });
});

/** A child at work, which makes `nextCalls` once the gate is opened. */
async function childAtGate(...nextCalls) {
  const { t, parent } = await parentWith();
  const { path } = await t.get(`/api/projects/${parent.projectId}`);
  t.api.use(({ prompt, toolResults }) => {
    if (prompt === "Delegate" && toolResults.length === 0) return calls(["create_chat", { text: "Toil" }]);
    if (!prompt.endsWith("Toil") || prompt.includes("<result>")) return "Noted.";
    if (toolResults.length === 0) return bash("echo $$ > pid; until [ -f open ]; do sleep 0.05; done; echo opened");
    return toolResults[0].text.includes("opened") && nextCalls.length > 0 ? calls(...nextCalls) : "Toiled.";
  });
  await t.say(parent, "Delegate");
  await t.pidIn({ path });
  const [, child] = (await familyOf(t, parent)).chats;
  return { t, parent, child, open: () => writeFileSync(join(path, "open"), "") };
}

test("once a parent's permissions are narrowed, its child hands on and wakes with no wider ones", async () => {
  const { t, parent, child, open } = await childAtGate(
    ["create_chat", { text: "Hello" }],
    ["schedule_wake_up", { seconds: 1, note: "Later" }],
  );
  await t.patch(`/api/chats/${parent.id}`, { permissions: "ask" });
  open();
  for (const tool of ["create_chat", "schedule_wake_up"]) {
    const { id, request } = await t.approval(child);
    expect(request.tool).toContain(tool);
    await t.post(`/api/approvals/${id}`, { decision: "allow" });
  }
  await expect.poll(async () => (await turnsOf(t, child)).length).toBe(3);
  expect((await turnsOf(t, child)).slice(1).map(({ permissions }) => permissions)).toEqual(["ask", "ask"]);
  expect((await familyOf(t, parent)).chats[2].permissions).toBe("ask");
});

test("a child that was moved to another project reports nothing back", async () => {
  const { t, parent, child, open } = await childAtGate();
  await t.post(`/api/chats/${child.id}/move`, { projectId: (await t.project()).id });
  open();
  await courseOf(t, child).toEqual(["parent done"]);
  await t.restart();
  await t.say(parent, "Anyone?");
  await courseOf(t, parent).toEqual(["user done", "user done"]);
});

async function busyFamily() {
  const { t, parent } = await parentWith();
  whenAsked(t, {
    "<result>": "Noted.",
    Toil: { stall: "before" },
    Delegate: calls(["create_chat", { text: "Toil" }], ["schedule_wake_up", { seconds: 3600, note: "Later" }]),
  });
  await t.say(parent, "Delegate");
  await expect.poll(() => t.api.requests.some(({ prompt }) => prompt.endsWith("Toil"))).toBe(true);
  return { t, parent };
}

test("stopping a parent offers to stop its children, who then wake nobody", async () => {
  const { t, parent } = await busyFamily();
  expect((await t.cli(["stop", parent.id])).stderr).toContain(`cli.js stop ${parent.id.slice(0, 8)} --children`);
  await statuses(t, parent).toEqual(["idle", "running"]);
  await t.send((await familyOf(t, parent)).chats[1], "And then rest");
  const stopped = await t.cli(["stop", parent.id, "--children"]);
  expect(stopped).toMatchObject({ code: 0, stderr: expect.stringContaining("> And then rest") });
  const { chats, wakeUps } = await familyOf(t, parent);
  expect([(await turnsOf(t, chats[1]))[0].status, wakeUps]).toEqual(["stopped", []]);
  await t.restart();
  await t.say(parent, "Anyone?");
  await courseOf(t, parent).toEqual(["user done", "user done"]);
});

test("a parent hears, once, of a child that a restart interrupted", async () => {
  const { t, parent } = await busyFamily();
  await t.restart();
  await courseOf(t, parent).toEqual(["user done", "child done"]);
  expect(t.lastRequest.prompt).toContain("has ended as interrupted");
  await t.restart();
  await t.say(parent, "Anyone?");
  await courseOf(t, parent).toEqual(["user done", "child done", "user done"]);
});
