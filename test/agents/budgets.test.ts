import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import deferred from "p-defer";
import { expect, onTestFinished, test } from "vitest";
import { codex, command, installWithCodex } from "../harness/codex.ts";
import { bash, claude, install, other, timesSent } from "../harness/index.ts";
import { courseOf } from "./clients.ts";

/** Only output costs anything: a cent for each token, which is four bytes. */
const prices = { input: 0, cacheRead: 0, cacheWrite: 0, output: 10_000 };
const config = { models: { [claude]: { prices }, [other]: { prices } } };
const costing = (usd) => "word".repeat(usd * 100);

test.each([claude, other])(
  "on %s, a turn is warned, then stopped with the name of the limit, and the chat goes on",
  async (model) => {
    const t = await install({ config });
    const project = await t.project({ model });
    const chat = await t.chat(project);
    await t.patch(`/api/budget?projectId=${project.id}`, { turnUsd: 10 });
    const events = await t.follow(`/api/chats/${chat.id}/events`);
    t.api.next(
      { text: costing(8.5), ...bash("touch first") },
      { text: costing(2), ...{ toolCalls: [{ name: "Glob", input: { pattern: "*" } }] } },
    );

    const turn = await t.say(chat, "Work for ever");
    expect(turn.status).toBe("stopped");
    expect(turn.error.detail).toMatch(/^The project's budget per turn of \$10\.00 was reached: about \$1[01]\.\d\d is/);
    expect(existsSync(join(project.path, "first"))).toBe(true);
    expect(t.api.requests).toHaveLength(2);
    const warned = () => events.seen.find(({ turn }) => turn?.budgetWarning)?.turn;
    await expect.poll(warned).toMatchObject({ status: "running", budgetWarning: expect.stringContaining("nearly") });

    expect((await t.say(chat, "Go on")).status).toBe("done");
    expect(timesSent(t.lastRequest, "Work for ever")).toBe(1);
    expect(t.refusals()).toEqual([]);
  },
);

test("on Claude no request follows the reply that reaches a limit, however quick its tool", async () => {
  const t = await install({ config });
  const chat = await t.chat();
  await t.patch("/api/budget", { turnUsd: 1 });
  t.api.use(() => ({ text: costing(2), toolCalls: [{ name: "NoSuchTool", input: {} }] }));
  for (let round = 0; round < 10; round++) expect((await t.say(chat, "Work")).status).toBe("stopped");
  expect(t.api.requests).toHaveLength(10);
});

test("on Codex a turn is stopped at the limit, and its cost outlives the chat", async () => {
  const t = await installWithCodex({ config: { models: { [codex]: { prices } } } });
  const chat = await t.chat();
  await t.patch("/api/budget", { dayUsd: 1 });
  t.api.next({ text: costing(2), ...command("sleep 60") });
  expect((await t.say(chat, "Work")).error.detail).toContain("daily budget of $1.00 was reached");
  await t.delete(`/api/projects/${chat.projectId}`);
  expect((await t.say(await t.chat(), "Work")).status).toBe("stopped");
  expect(t.api.requests).toHaveLength(1);
});

test.each([
  ["in its turn", false],
  ["in the background", true],
])("a subagent of Claude that works %s is stopped at the limit", async (_, run_in_background) => {
  const t = await install({ config });
  const chat = await t.chat();
  await t.patch("/api/budget", { totalUsd: 5 });
  const gate = deferred<void>();
  const ofSubagent = ({ prompt }) => prompt === "Count the sheep";
  t.api.next({
    toolCalls: [{ name: "Agent", input: { description: "Count", prompt: "Count the sheep", run_in_background } }],
  });
  const replies = Array(8).fill({ text: costing(2), ...bash("true") });
  t.api.use((request) => (ofSubagent(request) ? gate.promise.then(() => replies.pop()) : "Started."));
  if (!run_in_background) gate.resolve();
  const turn = await t.say(chat, "Delegate");
  gate.resolve();

  const said = async () =>
    JSON.stringify([turn.error, (await t.messages(chat)).filter(({ role }) => role === "notice")]);
  await expect.poll(said).toMatch(/total budget of \$5\.00 was reached: about \$6\.\d\d is spent/);
  expect(turn.status).toBe(run_in_background ? "done" : "stopped");
  await t.patch("/api/budget", { totalUsd: null });
  expect((await t.say(chat, "Go on")).status).toBe("done");
  expect(t.api.requests.filter(ofSubagent)).toHaveLength(3);
  expect(Math.floor((await t.get("/api/budget")).spentUsd)).toBe(6);
  expect(t.refusals()).toEqual([]);
});

test("a turn that is stopped at a limit takes its subagent in the background with it", async () => {
  const t = await install({ config });
  const chat = await t.chat();
  await t.patch("/api/budget", { turnUsd: 1 });
  const hasBegun = deferred<void>();
  t.api.next({ toolCalls: [{ name: "Agent", input: { description: "Count", prompt: "Count the sheep" } }] });
  t.api.use(({ prompt }) => {
    if (prompt !== "Count the sheep") return hasBegun.promise.then(() => ({ text: costing(2), ...bash("true") }));
    hasBegun.resolve();
    return { text: "One", stall: "after" };
  });
  expect((await t.say(chat, "Delegate")).error.detail).toContain("budget per turn of $1.00 was reached");
  expect(JSON.stringify(await t.messages(chat))).toContain("background work was stopped");
  t.api.next("Going on.");
  expect(await t.say(chat, "Go on")).toMatchObject({ status: "done", reply: "Going on." });
  expect(t.refusals()).toEqual([]);
});

test("Claude's compaction counts while its turn still runs", async () => {
  const t = await install({ config });
  const chat = await t.chat();
  await t.patch("/api/budget", { turnUsd: 1 });
  t.api.use(({ text }) => {
    if (text.includes("create a detailed summary")) return `<summary>GIST ${costing(2)}</summary>`;
    return text.includes("GIST") && !text.includes("no output") ? bash("true") : "Fine.";
  });
  const statuses = [];
  while (statuses.length < 6 && !t.lastRequest?.text.includes("GIST"))
    statuses.push((await t.say(chat, "Filler. ".repeat(20_000))).status);
  expect(statuses.slice(-2)).toEqual(["done", "stopped"]);
});

test("a provider that reports no usage is counted by the size of what it got and gave", async () => {
  const server = createServer((_, response) => {
    const choices = [{ index: 0, delta: { content: costing(2) }, finish_reason: "stop" }];
    response.setHeader("content-type", "text/event-stream").end(`data: ${JSON.stringify({ choices })}\n\n`);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  const providers = { other: { kind: "openai-compatible", baseUrl, models: ["scripted"] } };
  const t = await install({ config: { ...config, providers, defaultModel: other } });
  const chat = await t.chat();
  await t.patch("/api/budget", { dayUsd: 1 });
  expect([(await t.say(chat, "One")).status, (await t.say(chat, "Two")).status]).toEqual(["done", "stopped"]);
});

test("what an agent does by itself shares the budget of the turn that began it", async () => {
  const t = await install({ config });
  const chat = await t.chat();
  const waiting = bash("until [ -f open ]; do sleep 0.05; done", { run_in_background: true });
  t.api.next({ text: costing(2), ...waiting }, "Started.", { text: costing(2), ...bash("true") });
  await t.ended(await t.library.send(chat.id, { text: "Work" }, undefined, { budgetUsd: 3 }));
  writeFileSync(join((await t.get(`/api/projects/${chat.projectId}`)).path, "open"), "");
  await courseOf(t, chat).toEqual(["user done", "agent stopped"]);
  expect(t.api.requests).toHaveLength(3);
});

test("once the day's budget is used up no request is made, and the refused prompt is kept", async () => {
  const t = await install({ config });
  const [chat, elsewhere] = [await t.chat(), await t.chat(undefined, { model: other })];
  await t.patch("/api/budget", { dayUsd: 10 });
  t.api.next(costing(8.5), costing(0.5), costing(2));
  const turns = [await t.say(chat, "One"), await t.say(elsewhere, "Two"), await t.say(chat, "Three")];
  // A reply that has been paid for is never cut off, and the warning comes once.
  expect(turns.map(({ status }) => status)).toEqual(["done", "done", "done"]);
  expect(turns.map(({ budgetWarning }) => budgetWarning !== null)).toEqual([true, false, false]);

  const refused = await t.say(chat, "The codeword is kiwi");
  expect(refused).toMatchObject({
    status: "stopped",
    error: { detail: expect.stringContaining("server's daily budget") },
  });
  expect(t.api.requests).toHaveLength(3);
  await t.restart();
  expect((await t.say(elsewhere, "Five")).status).toBe("stopped");
  expect((await t.patch("/api/budget", { dayUsd: null })).spentTodayUsd).toBeCloseTo(11, 0);
  expect((await t.say(chat, "Go on")).status).toBe("done");
  expect(timesSent(t.lastRequest, "The codeword is kiwi")).toBe(1);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(3000);
});

test("a project's total binds that project alone, and a turn's own budget that turn alone", async () => {
  const t = await install({ config: { ...config, defaultModel: other } });
  const [chat, elsewhere] = [await t.chat(), await t.chat()];
  await t.patch(`/api/budget?projectId=${chat.projectId}`, { totalUsd: 1 });
  t.api.next(costing(2));
  await t.say(chat, "One");
  expect((await t.say(chat, "Two")).error.detail).toContain("The project's total budget of $1.00 was reached");

  const expensive = { text: costing(2), ...bash("touch ran") };
  t.api.next(expensive, expensive);
  const bounded = await t.ended(await t.library.send(elsewhere.id, { text: "Three" }, undefined, { budgetUsd: 1 }));
  expect(bounded.error.detail).toContain("This turn's own budget of $1.00 was reached");
  expect((await t.say(elsewhere, "Four")).status).toBe("done");
});

test("a model with no price runs under a budget only if it has no key, and a bad amount is refused", async () => {
  const providers = (url, more) => ({
    other: { kind: "openai-compatible", baseUrl: `${url}/v1`, models: ["scripted"], ...more },
  });
  const config = (url) => ({ defaultModel: other, providers: providers(url, { apiKeyEnv: "OTHER_KEY" }) });
  const t = await install({ config, env: { OTHER_KEY: "dummy" } });
  const chat = await t.chat();
  await t.patch("/api/budget", { dayUsd: 1 });
  const { error } = await t.say(chat, "Hi");
  expect(error.detail).toContain("daily budget bars this turn. No price is known for other/scripted");
  expect(t.api.requests).toEqual([]);
  t.configure((url) => ({ providers: providers(url) }));
  await t.restart();
  expect((await t.say(chat, "Go on")).status).toBe("done");

  const { status, body } = await t.request("PATCH", "/api/budget", { dayUsd: 0 });
  expect([status, body.detail]).toEqual([400, "dayUsd: Give an amount above 0, or null for no limit."]);
  expect((await t.get("/api/budget")).dayUsd).toBe(1);
});

test("a turn's own permissions hold for that turn of a warm agent, and no longer", async () => {
  const t = await install();
  const chat = await t.chat(await t.project({ permissions: "ask" }));
  await t.say(chat, "Hello");
  t.api.next(bash("touch one"), "Done.", bash("touch two"));
  const terms = { startedBy: { kind: "trigger", id: "any", label: "Nightly" }, permissions: "allow" };
  const turn = await t.ended(await t.library.send(chat.id, { text: "Touch one" }, undefined, terms));
  expect(turn).toMatchObject({ status: "done", origin: "trigger", ...terms, continuity: { kind: "delta" } });
  await t.send(chat, "Touch two");
  expect((await t.approval(chat)).request.input.command).toBe("touch two");
});
