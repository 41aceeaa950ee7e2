import { existsSync } from "node:fs";
import { join } from "node:path";
import deferred from "p-defer";
import { expect, test } from "vitest";
import { calls, familyOf, holder, selfDriving, turnsOf, whenAsked } from "./agents/clients.ts";
import { addTrigger, leapDay, runNow } from "./automation/steps.ts";
import { codex, command, installWithCodex } from "./harness/codex.ts";
import { bash, claude, install, other } from "./harness/index.ts";

const untilGo = bash("echo $$ > pid; until [ -e go ]; do sleep 0.05; done");
const has = ({ path }, file) => existsSync(join(path, file));
const move = (t, chat, project) => t.post(`/api/chats/${chat.id}/move`, { projectId: project.id });
const rulesOf = async (t, { id }) => (await t.get(`/api/projects/${id}`)).allowRules;
const permit = (t, chat, permissions) => t.patch(`/api/chats/${chat.id}`, { permissions });

/** Answers the chat's next request, and gives it. Gives null if the turn ends without one. */
async function answer(t, turn, decision) {
  const pending = async () => (await t.library.approvals.pending(turn.chatId))[0];
  await expect.poll(async () => (await pending()) ?? (await t.library.turns.get(turn.id)).endedAt).toBeTruthy();
  const approval = await pending();
  if (approval) await t.post(`/api/approvals/${approval.id}`, { decision });
  return approval ? JSON.stringify(approval.request) : null;
}

test.each([
  [claude, bash],
  [codex, command],
  ["openai/gpt-5", bash],
])("on %s a move widens neither the running turn nor a queued one", async (model, run) => {
  const t = await installWithCodex();
  const from = await t.project({ permissions: "ask", path: t.folder({ keep: "" }) });
  const to = await t.project({ allowRules: ["Bash(rm *)"] });
  const chat = await t.chat(from, { model });
  t.api.next(run("touch one"), run("rm keep"), run("mkdir two"), "Done.", run("touch queued"), "Done.");
  const running = await t.send(chat, "Go");
  await t.approval(chat);
  const queued = await t.send(chat, "Then");
  await move(t, chat, to);

  await answer(t, running, "deny");
  expect(await answer(t, running, "deny")).toContain("rm keep");
  await answer(t, running, "always");
  expect(await answer(t, queued, "always")).toContain("touch queued");
  await t.ended(queued);
  expect([has(from, "keep"), has(from, "two"), has(to, "queued")]).toEqual([true, true, true]);
  expect(await rulesOf(t, from)).toEqual([expect.stringContaining("mkdir")]);
  expect(await rulesOf(t, to)).toEqual(["Bash(rm *)", expect.stringContaining("touch")]);

  t.api.next(run("mkdir later"));
  expect(await answer(t, await t.send(chat, "Again"), "deny")).toBeNull();
});

test("a moved turn obeys the deny rules of both projects, and loses the tools that reach other chats", async () => {
  const t = await install();
  const from = await selfDriving(t, {}, { model: other, denyRules: ["Bash(touch *)"] });
  const to = await selfDriving(t, {}, { denyRules: ["Bash(mkdir *)"] });
  const [chat, stranger] = [await t.chat(from), await t.chat(to)];
  t.api.next(untilGo, bash("touch one"), bash("mkdir two"), calls(["list_chats", {}]), bash("echo > three"));
  const turn = await t.send(chat, "Go");
  await t.pidIn(from);
  await move(t, chat, to);
  t.folder({ go: "" }, from.path);
  await t.ended(turn);
  expect(["one", "two", "three"].map((file) => has(from, file))).toEqual([false, false, true]);
  expect(t.lastRequest.text).toContain("moved to another project");
  expect(t.lastRequest.text).not.toContain(stranger.id);
});

test("narrowing a chat holds at once for its grandchild's running and queued turns", async () => {
  const t = await install();
  const project = await selfDriving(t, {}, { model: other });
  const parent = await t.chat(project);
  whenAsked(t, {
    "Hand it on": calls(["create_chat", { text: "Do the work" }]),
    Delegate: calls(["create_chat", { text: "Hand it on" }]),
    "Do the work": untilGo,
    "Do more": bash("touch queued"),
    "<result>": "Noted.",
  });
  t.api.use(async ({ prompt, toolResults, text }) => {
    if (toolResults.length === 0) return undefined;
    const chatId = (await familyOf(t, parent)).chats[2]?.id;
    if (prompt.endsWith("Hand it on") && !text.includes("Do more"))
      return calls(["send_message", { chatId, text: "Do more" }]);
    return prompt.endsWith("Do the work") && !text.includes("touch running") ? bash("touch running") : undefined;
  });
  await t.say(parent, "Delegate");
  await t.pidIn(project);
  const grandchild = (await familyOf(t, parent)).chats[2];
  await expect.poll(() => turnsOf(t, grandchild)).toHaveLength(2);
  const [running, queued] = await turnsOf(t, grandchild);

  await permit(t, parent, "ask");
  t.folder({ go: "" }, project.path);
  expect(await answer(t, running, "deny")).toContain("touch running");
  expect(await answer(t, queued, "deny")).toContain("touch queued");
});

test("narrowing holds for a turn with wider permissions of its own, and for a call that was waiting", async () => {
  const t = await install();
  const project = await t.project({ permissions: "acceptEdits", model: other });
  const chat = await t.chat(project);
  t.api.next(untilGo, bash("touch late"));
  const turn = await t.library.send(chat.id, { text: "Go" }, undefined, { permissions: "allow" });
  await t.pidIn(project);
  await t.patch(`/api/projects/${project.id}`, { permissions: "ask" });
  t.folder({ go: "" }, project.path);
  await expect.poll(async () => (await t.get(`/api/chats/${chat.id}`)).status).not.toBe("running");
  await permit(t, chat, "plan");
  expect(await answer(t, turn, "allow")).toContain("touch late");
  await t.ended(turn);
  expect(has(project, "late")).toBe(false);
});

test("narrowing a trigger holds for its run that is under way", async () => {
  const t = await install();
  const project = await t.project({ model: other });
  const trigger = await addTrigger(t, project, { cron: leapDay });
  t.api.next(untilGo, bash("touch late"));
  const { turnId, chatId } = await t.post(`/api/triggers/${trigger.id}/runs`);
  await t.pidIn(project);
  await t.patch(`/api/triggers/${trigger.id}`, { permissions: "ask" });
  t.folder({ go: "" }, project.path);
  expect(await answer(t, { id: turnId, chatId }, "deny")).toContain("touch late");
});

test("a turn that the agent starts by itself in the old folder is not widened by a move", async () => {
  const t = await install();
  const from = await t.project({ permissions: "ask" });
  const chat = await t.chat(from);
  const subagent = { description: "Count", prompt: "Count the sheep", subagent_type: "general-purpose" };
  const counted = deferred<void>();
  t.api.next({ toolCalls: [{ name: "Agent", input: { ...subagent, run_in_background: true } }] });
  t.api.use(({ prompt, text }) => {
    if (prompt === "Count the sheep") return counted.promise.then(() => "Eleven sheep.");
    return text.includes("Eleven sheep.") && !text.includes("touch woken") ? bash("touch woken") : "Noted.";
  });
  await t.say(chat, "Delegate");
  await move(t, chat, await t.project());
  counted.resolve();
  await expect.poll(() => turnsOf(t, chat)).toHaveLength(2);
  expect(await answer(t, (await turnsOf(t, chat))[1], "deny")).toContain("touch woken");
});

test("a retry or an edit has no wider permissions and no larger budget than the turn that it repeats", async () => {
  const t = await install({
    config: { models: { [other]: { prices: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } } } },
  });
  const project = await t.project({ model: other });
  const terms = { permissions: "ask", budgetUsd: 0.5 };
  const first = await runNow(t, await addTrigger(t, project, { cron: leapDay, runIn: "standing", ...terms }));
  const fork = await t.post(`/api/chats/${first.chatId}/fork`, { afterTurn: first.id });
  const robot = await holder(t, { projectIds: [project.id] });
  whenAsked(t, { "": bash("touch it") });
  const asks = async (turn) => {
    expect(await answer(t, turn, "deny")).toContain("touch it");
    return t.ended(turn);
  };
  const again = await asks(await t.post(`/api/chats/${first.chatId}/retry`, { turn: first.id }));
  const edited = await asks(await robot.post(`/api/chats/${first.chatId}/retry`, { turn: again.id, text: "Other" }));
  const wider = { permissions: "allow", budgetUsd: 9 };
  const forked = await asks(await t.library.chats.retry(fork.id, { turn: first.id }, undefined, wider));
  expect([again, edited, forked]).toMatchObject([terms, terms, terms]);

  const chat = await t.chat(await t.project({ model: other, permissions: "ask" }));
  const own = await asks(await t.send(chat, "Mine"));
  await move(t, chat, project);
  await asks(await t.post(`/api/chats/${chat.id}/retry`, { turn: own.id }));
});

test("an approved plan gives a child no more than its parent has", async () => {
  const t = await install();
  const project = await selfDriving(t, {}, { model: other, allowRules: ["mcp__throughline__create_chat"] });
  const parent = await t.chat(project, { permissions: "ask" });
  whenAsked(t, {
    Delegate: calls(["create_chat", { text: "Plan it", permissions: "plan" }]),
    "Plan it": { toolCalls: [{ name: "ExitPlanMode", input: { plan: "Touch it" } }] },
  });
  await t.say(parent, "Delegate");
  const child = (await familyOf(t, parent)).chats[1];
  const { id, turnId } = await t.approval(child);

  await permit(t, parent, "plan");
  const refused = await t.request("POST", `/api/approvals/${id}`, { decision: "allow" });
  expect(refused).toMatchObject({ status: 403, body: { detail: expect.stringContaining("plan mode") } });
  await permit(t, parent, "ask");
  t.api.next(bash("touch it"));
  await t.post(`/api/approvals/${id}`, { decision: "allow" });
  expect(await answer(t, { id: turnId, chatId: child.id }, "deny")).toContain("touch it");
  expect((await t.get(`/api/chats/${child.id}`)).permissions).toBe("ask");
});
