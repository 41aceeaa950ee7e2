import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { limits } from "../src/chat/limits.ts";
import { bash, claude, install, other, timesSent } from "./harness/index.ts";
import { claudeSession, importChat } from "./history/transcripts.ts";
import { repository } from "./projects/repositories.ts";

const config = { defaultModel: other, retry: { maxRetries: 0 } };
const limited = { error: { status: 429, retryAfter: 600 } };
const statusOf = async (t, turn) => (await t.get(`/api/turns/${turn.id}?wait=5`)).status;
const waitsForLimit = (t, turn) =>
  expect.poll(async () => (await t.get(`/api/turns/${turn.id}`)).waitingUntil).not.toBeNull();
const seats = async (t, state) => Number(new RegExp(`seats{state="${state}"} (\\d+)`).exec(await t.get("/metrics"))[1]);

/** A chat whose turns on Claude wait, since another chat has met the account's limit. */
async function blockedChat() {
  const t = await install({ config });
  const chat = await t.chat(await t.project({ waitForLimits: true }), { model: claude });
  t.api.next(limited);
  await t.say(await t.chat(), "Meet the limit", { model: claude });
  const first = await t.send(chat, "First");
  await waitsForLimit(t, first);
  return { t, chat, first, unblock: () => t.post("/api/accounts/default/unblock") };
}

describe("a turn that waits to start", () => {
  test("gives way to an earlier one whose cancellation is undone", async () => {
    const { t, chat, first, unblock } = await blockedChat();
    const second = await t.send(chat, "Second");
    await t.post(`/api/turns/${first.id}/stop`);
    await waitsForLimit(t, second);
    const restored = await t.post(`/api/turns/${first.id}/restore`);
    await unblock();
    await Promise.all([t.ended(restored), t.ended(second)]);
    expect(t.api.requests.slice(1).map(({ prompt }) => prompt)).toEqual(["First", "Second"]);
  });

  test("is overtaken once its edit has been left", async () => {
    const { t, chat, first } = await blockedChat();
    const { editHoldMs } = limits;
    onTestFinished(() => void Object.assign(limits, { editHoldMs }));
    Object.assign(limits, { editHoldMs: 100 });
    await t.library.turns.beginEdit(first.id);
    expect(await statusOf(t, await t.send(chat, "Elsewhere", { model: other }))).toBe("done");
  });

  test("outlasts a change of settings that would end a running one", async () => {
    const { t, chat, first, unblock } = await blockedChat();
    await t.patch(`/api/projects/${chat.projectId}`, { userSetup: false });
    await unblock();
    expect((await t.ended(first)).reply).toBe("You said: First");
  });

  test("takes the settings that were changed during its worktree's setup", async () => {
    const t = await install({ config });
    const setupCommand = `echo begun; until [ -e ${join(t.root, "gate")} ]; do sleep 0.02; done`;
    const project = await t.project({ path: repository(t) });
    const chat = await t.chat(project, { worktree: true });
    await t.say(chat, "Hello");
    await t.patch(`/api/projects/${project.id}`, { setupCommand });
    await t.post(`/api/chats/${chat.id}/worktree/setup`);
    const turn = await t.send(chat, "Again");
    await expect.poll(async () => (await t.get(`/api/chats/${chat.id}/worktree/setup`)).output).toContain("begun");
    await t.patch(`/api/projects/${project.id}`, { instructions: "Answer in Dutch." });
    t.folder({ gate: "" }, t.root);
    await t.ended(turn);
    expect(timesSent(t.lastRequest, "Answer in Dutch.")).toBe(1);
  });

  test("asks no more about the trust of a folder that its chat has left", async () => {
    const t = await install({ config });
    const cwd = t.folder({ ".mcp.json": JSON.stringify({ mcpServers: { own: { command: "true" } } }) });
    const chat = await importChat(t, claudeSession({ cwd }).exchange("hello", "hi"));
    const turn = await t.send(chat, "Hello", { model: other });
    await t.approval(chat);
    await t.post(`/api/chats/${chat.id}/move`, { projectId: (await t.project()).id });
    expect(await statusOf(t, turn)).toBe("done");
    expect((await t.get(`/api/projects/${chat.projectId}`)).trusted).toBeNull();
  });
});

describe("a turn that a limit has cut short", () => {
  test("goes on before an older one that was released meanwhile, also after a restart", async () => {
    const { t, chat, first, unblock } = await blockedChat();
    await t.post(`/api/chats/${chat.id}/hold`);
    await unblock();
    t.api.next(limited);
    const begun = await t.send(chat, "Begun");
    await waitsForLimit(t, begun);
    await t.post(`/api/turns/${first.id}/release`);
    await t.restart();
    await unblock();
    await Promise.all([t.ended(first), t.ended(begun)]);
    expect(t.api.requests.slice(2).map(({ prompt }) => prompt)).toEqual(["Begun", "First"]);
  });

  async function cutShort(tool) {
    const t = await install({ config });
    const chat = await t.chat();
    t.api.next(tool, limited);
    const { id } = await t.say(chat, "Dig in");
    return { t, chat, goOn: (how) => t.post(`/api/chats/${chat.id}/continue`, { turn: id, ...how }) };
  }

  test("loses no prompt or note that is meant to steer its continuation", async () => {
    const { t, chat, goOn } = await cutShort(bash("sleep 0"));
    await t.patch(`/api/chats/${chat.id}`, { permissions: "ask" });
    t.api.next(bash("touch made"));
    t.api.use(() => "Fine.");
    await goOn();
    const approval = await t.approval(chat);
    const steering = await t.send(chat, "Use tabs", { steer: true });
    await t.post(`/api/approvals/${approval.id}`, { decision: "allow", reason: "Leave the rest alone" });
    await t.ended(steering);
    await t.say(chat, "Done?");
    expect(["Use tabs", "Leave the rest alone"].map((text) => timesSent(t.lastRequest, text))).toEqual([1, 1]);
  });

  test("can be continued after its background command has been ended", async () => {
    const { t, chat, goOn } = await cutShort(bash("sleep 600 &"));
    await t.restart();
    expect((await t.messages(chat)).at(-1).blocks[0].text).toContain("ended its background work");
    expect((await t.ended(await goOn())).status).toBe("done");
  });

  test("is continued before an older message whose cancellation is undone", async () => {
    const t = await install({ config });
    const chat = await t.chat(await t.project({ permissions: "ask" }));
    t.api.next(bash("touch made"), limited);
    const first = await t.send(chat, "Dig in");
    const approval = await t.approval(chat);
    const older = await t.send(chat, "Older");
    await t.post(`/api/turns/${older.id}/stop`);
    await t.post(`/api/approvals/${approval.id}`, { decision: "allow" });
    await t.ended(first);
    await t.post(`/api/chats/${chat.id}/continue`, { turn: first.id, wait: true });
    const restored = await t.post(`/api/turns/${older.id}/restore`);
    expect((await t.get(`/api/turns/${restored.id}?wait=1`)).status).toBe("queued");
  });

  test("outlasts a change of settings while it waits", async () => {
    const t = await install({ config });
    const chat = await t.chat(await t.project({ waitForLimits: true }), { model: claude });
    t.api.next(bash("touch made"), limited, "Whole.");
    const turn = await t.send(chat, "Dig in");
    await waitsForLimit(t, turn);
    await t.patch(`/api/projects/${chat.projectId}`, { userSetup: false });
    await t.post("/api/accounts/default/unblock");
    expect((await t.ended(turn)).reply).toBe("Whole.");
    expect((await t.get(`/api/turns/${turn.id}/changes`)).files).toMatchObject([{ path: "made" }]);
  });

  test("can be continued past a held message, and a cancelled wait says how to get its prompt back", async () => {
    const { t, chat, unblock } = await blockedChat();
    await t.post(`/api/chats/${chat.id}/hold`);
    await t.patch(`/api/projects/${chat.projectId}`, { waitForLimits: false });
    await t.say(chat, "Unanswered");
    const command = t.cli(["continue", chat.id, "--wait"]);
    const open = async () => (await t.get(`/api/chats/${chat.id}/turns?open=true`)).items;
    await expect.poll(open).toMatchObject([{ prompts: [{ text: "Unanswered" }] }]);
    await t.post(`/api/chats/${chat.id}/stop`);
    const { stderr } = await command;
    expect(stderr).toContain("Taken off the queue:\n> First");
    await unblock();
    await t.cli(/queue restore \w+ \w+/.exec(stderr)[0].split(" "));
    await expect.poll(() => t.lastRequest.prompt).toBe("Unanswered");
  });

  test("has no continuation left waiting after a hold, since that has no prompt to keep", async () => {
    const { t, chat, goOn } = await cutShort(bash("sleep 0"));
    const waiting = await goOn({ wait: true });
    await t.post(`/api/chats/${chat.id}/hold`);
    expect(await statusOf(t, waiting)).toBe("stopped");
  });
});

describe("a chat's seat", () => {
  test("is its only one when it takes over a prewarmed session", async () => {
    const t = await install({ config });
    const chat = await t.chat(undefined, { model: claude });
    t.api.next(bash("sleep 600", { run_in_background: true }), limited);
    await t.say(chat, "Serve");
    await t.post("/api/accounts/default/unblock");
    await t.post(`/api/chats/${chat.id}/prepare`);
    await expect.poll(() => seats(t, "idle")).toBe(2);
    await t.say(chat, "Again");
    await expect.poll(async () => [await seats(t, "busy"), await seats(t, "idle")], { timeout: 5000 }).toEqual([0, 1]);
  });

  test("is offered once its subagents have ended, though its next turn still waits for a limit", async () => {
    const t = await install({ config });
    const chat = await t.chat(await t.project({ waitForLimits: true }), { model: claude });
    const input = { description: "Help", prompt: "Help", subagent_type: "general-purpose", run_in_background: true };
    const gate = bash(`until [ -e ${join(t.root, "gate")} ]; do sleep 0.02; done`);
    const replies = { Delegate: [{ toolCalls: [{ name: "Agent", input }] }], Help: [gate], Limit: [limited] };
    t.api.use(({ prompt }) => replies[prompt]?.shift() ?? "Fine.");
    await t.say(chat, "Delegate");
    await t.say(await t.chat(), "Limit", { model: claude });
    await waitsForLimit(t, await t.send(chat, "Next"));
    await expect.poll(() => seats(t, "busy")).toBe(1);
    t.folder({ gate: "" }, t.root);
    await expect.poll(() => seats(t, "busy"), { timeout: 10_000 }).toBe(0);
  });
});
