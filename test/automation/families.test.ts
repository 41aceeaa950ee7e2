import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, courseOf, familyOf, selfDriving, whenAsked } from "../agents/clients.ts";
import { bash, install, other } from "../harness/index.ts";
import { listenTo } from "./receiver.ts";
import { addTrigger, faultsOf, leapDay, runNow, runsOf, statusesOf } from "./steps.ts";

const child = (text) => ["create_chat", { text }];
const untilGate = (name) => bash(`until [ -e ${name} ]; do sleep 0.05; done`);
const openGate = ({ path }, name) => writeFileSync(join(path, name), "");
const relative = async (t, root, title) => {
  const find = async () => (await familyOf(t, root)).chats.find((chat) => chat.title === title);
  await expect.poll(find).toBeDefined();
  return find();
};
const counts = (t) =>
  t.api.requests.flatMap(({ prompt, toolResults }) =>
    toolResults.length === 0 && prompt.includes("<result>") ? prompt.trim().split("\n").at(-1) : [],
  );

/** A channel's deliveries go out in order, so this one comes after any that were sent before it. */
async function titlesSoFar(t, receiver) {
  await t.say(await t.chat(undefined, { model: other }), "Last");
  const titles = () => receiver.json().map(({ title }) => title.replace(/, \d{4}-.*/, ""));
  await expect.poll(titles).toContain("Done: Last");
  return titles().slice(0, -1);
}

test("a run lasts as long as its family, has its cost, holds off the next run and notifies once", async () => {
  const prices = { input: 1, cacheRead: 1, cacheWrite: 1, output: 1 };
  const t = await install({ config: { models: { [other]: { prices } } } });
  const receiver = await listenTo(t, { kinds: ["turn_ended", "turn_failed"] });
  const project = await selfDriving(t, { maxDepth: 2 }, { model: other });
  whenAsked(t, {
    "Check the build": calls(child("Delegate")),
    Delegate: calls(child("Dig")),
    Dig: untilGate("dug"),
    "<result>": ({ text }) => (text.includes("Check the build") ? "The build is fine." : "Passed on."),
  });
  const trigger = await addTrigger(t, project, { cron: leapDay });
  const root = { id: (await runNow(t, trigger)).chatId };
  await courseOf(t, root).toEqual(["trigger done", "child done"]);
  expect(await t.post(`/api/triggers/${trigger.id}/runs`)).toMatchObject({ status: "skipped" });

  openGate(project, "dug");
  await statusesOf(t, trigger).toEqual(["done", "skipped"]);
  expect(counts(t).at(0)).toBe("Children whose results are yet to come: 1.");
  expect(counts(t).at(-1)).toBe("No other result is yet to come.");
  const costs = (await familyOf(t, root)).chats.map(({ estimatedCostUsd }) => estimatedCostUsd);
  const [{ estimatedCostUsd }] = await runsOf(t, trigger);
  expect(Math.min(...costs)).toBeGreaterThan(0);
  expect(estimatedCostUsd).toBeCloseTo(costs[0] + costs[1] + costs[2], 9);
  expect(await titlesSoFar(t, receiver)).toEqual(["Done: Nightly"]);
  expect(receiver.json()[0]).toMatchObject({ text: "The build is fine.", chatId: root.id });
  expect(faultsOf(t)).toEqual([]);
});

test("a run has the outcome of a child that fails, that a person stops, or that a crash cuts off", async () => {
  const t = await install({ server: "child" });
  const receiver = await listenTo(t, { kinds: ["turn_ended", "turn_failed"] });
  const project = await selfDriving(t, {}, { model: other });
  let task = "Break";
  whenAsked(t, {
    "Check the build": () => calls(child(task)),
    Break: { error: { status: 400, message: "No such thing" } },
    Hang: { stall: "before" },
  });
  const trigger = await addTrigger(t, project, { cron: leapDay });
  await runNow(t, trigger);
  await statusesOf(t, trigger).toEqual(["failed"]);
  expect((await runsOf(t, trigger))[0].detail).toMatch(/child chat “Break”.*No such thing/);

  task = "Hang";
  const hanging = async () => {
    const found = await relative(t, { id: (await runNow(t, trigger)).chatId }, "Hang");
    await courseOf(t, found).toEqual(["parent running"]);
    return found;
  };
  await t.post(`/api/chats/${(await hanging()).id}/stop`);
  await statusesOf(t, trigger).toEqual(["failed", "stopped"]);
  await hanging();
  await t.stop("SIGKILL");
  await t.start("inside");
  await statusesOf(t, trigger).toEqual(["failed", "stopped", "interrupted"]);
  expect(await titlesSoFar(t, receiver)).toEqual(["Failed: Nightly", "Interrupted: Nightly"]);
});

test("a run waits for a wake-up that is due soon, over a restart, and not for one that is a day away", async () => {
  const t = await install();
  let seconds = 600;
  whenAsked(t, { "Check the build": () => calls(["schedule_wake_up", { seconds, note: "Look again" }]) });
  const trigger = await addTrigger(t, await selfDriving(t, {}, { model: other }), { cron: leapDay });
  const { chatId: id } = await runNow(t, trigger);
  await t.restart();
  expect(await t.post(`/api/triggers/${trigger.id}/runs`)).toMatchObject({ status: "skipped" });
  await t.delete(`/api/chats/${id}/wake-ups/${(await familyOf(t, { id })).wakeUps[0].id}`);
  await statusesOf(t, trigger).toEqual(["done", "skipped"]);
  seconds = 24 * 3600;
  await runNow(t, trigger);
  await statusesOf(t, trigger).toEqual(["done", "skipped", "done"]);
});

test("a run ends as stopped when Stop holds a result that waits in its chat", async () => {
  const t = await install();
  t.api.use(({ toolResults }) => (toolResults.length > 0 ? { stall: "before" } : undefined));
  whenAsked(t, { "Check the build": calls(child("Count")) });
  const trigger = await addTrigger(t, await selfDriving(t, {}, { model: other }), { cron: leapDay });
  const { chatId: id } = await t.post(`/api/triggers/${trigger.id}/runs`);
  await courseOf(t, { id }).toEqual(["trigger running", "child queued"]);
  await t.post(`/api/chats/${id}/hold`);
  await statusesOf(t, trigger).toEqual(["stopped"]);
});

test("with no server, `triggers run` waits for the children and exits as the run ended", async () => {
  const t = await install();
  whenAsked(t, {
    "Check the build": calls(child("Break")),
    Break: { error: { status: 400, message: "No such thing" } },
  });
  await addTrigger(t, await selfDriving(t, {}, { model: other }), { cron: leapDay });
  await t.stop();
  expect(await t.cli(["triggers", "run", "Nightly"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/The whole run ended as failed.*No such thing/),
  });
});

test("the results yet to come are counted when one is delivered", async () => {
  const t = await install();
  const parent = await t.chat(await selfDriving(t, {}, { model: other, permissions: "ask" }));
  t.api.use(({ prompt, toolResults }) => {
    if (prompt.endsWith("Task A")) return "A is done.";
    if (prompt.endsWith("Task B")) return toolResults.length === 0 ? bash("touch b") : "B is done.";
    if (prompt === "Fan out" && toolResults.length === 0) return calls(child("Task A"), child("Task B"));
  });
  const allow = (approval) => t.post(`/api/approvals/${approval.id}`, { decision: "allow" });
  const asking = async (text) => {
    const find = async () => (await t.get("/api/approvals")).items.find((each) => JSON.stringify(each).includes(text));
    await expect.poll(find).toBeDefined();
    return find();
  };
  await t.send(parent, "Fan out");
  await allow(await asking("Task A"));
  await courseOf(t, parent).toEqual(["user running", "child queued"]);
  await allow(await asking("Task B"));
  await courseOf(t, parent).toEqual(["user done", "child done"]);
  await allow(await asking("touch b"));
  await courseOf(t, parent).toEqual(["user done", "child done", "child done"]);
  expect(counts(t)).toEqual(["Children whose results are yet to come: 1.", "No other result is yet to come."]);
});
