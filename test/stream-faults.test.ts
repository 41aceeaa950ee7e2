import { randomUUID } from "node:crypto";
import deferred from "p-defer";
import { afterEach, expect, test, vi } from "vitest";
import { driveModes, how, install, timesSent } from "./harness/index.ts";
import { call, results, startHost } from "./library/host.ts";

// The real binary runs behind the real SDK. These faults, which it cannot be made to show, are put in between.
const faults = vi.hoisted(() => ({}));
afterEach(() => {
  for (const name of Object.keys(faults)) delete faults[name];
});

vi.mock("@anthropic-ai/claude-agent-sdk/core", async (importOriginal) => {
  const sdk = await importOriginal();
  const query = ({ prompt, options }) => {
    const real = sdk.query({ prompt, options: faults.options?.(options) ?? options });
    async function* messages() {
      for await (const message of real) yield* (await faults.message?.(message)) ?? [message];
    }
    const replaced = (name) => (name === Symbol.asyncIterator ? messages : faults[name]);
    return new Proxy(real, { get: (_, name) => replaced(name) ?? real[name]?.bind(real) });
  };
  return { ...sdk, query };
});

async function started() {
  const t = await install();
  const chat = await t.chat();
  t.api.use(() => "Fine.");
  await t.say(chat, "<first>");
  const events = await t.follow(`/api/chats/${chat.id}/events`);
  async function next(expected) {
    for (const name of Object.keys(faults)) delete faults[name];
    expect(how(await t.say(chat, "Next"))).toBe(`done ${expected}`);
    expect([timesSent(t.lastRequest, "<first>"), timesSent(t.lastRequest, "<second>"), t.refusals()]).toEqual([
      1,
      1,
      [],
    ]);
  }
  return { t, chat, events, next };
}

const unnamed = ({ user_message_uuid, user_message_uuids, ...message }) => message;

test("a session that was never confirmed is never resumed", async () => {
  const t = await install();
  const chat = await t.chat();
  t.api.use(() => "Fine.");
  const ids = [];
  faults.options = (options) => void ids.push(options.resume ?? `new ${options.sessionId}`);
  faults.message = () => Promise.reject(new Error("The process died."));
  expect(how(await t.say(chat, "<first>"))).toBe("failed bootstrap/new_chat");

  delete faults.message;
  expect(how(await t.say(chat, "Again"))).toBe("done rebuild/session_unconfirmed");
  expect([ids[0].includes(ids[1]), timesSent(t.lastRequest, "<first>")]).toEqual([false, 1]);
});

test("a resume that finds no conversation is rebuilt in the same turn, with one observation", async () => {
  const { t, chat, next } = await started();
  await t.restart();
  faults.options = (options) => {
    delete faults.options;
    return { ...options, resume: randomUUID() };
  };
  const turn = await t.say(chat, "<second>");
  expect([how(turn), turn.continuity.attempts]).toEqual(["done rebuild/resume_initialization_failed", 2]);
  expect(t.logs.filter(({ turnId }) => turnId === turn.id)).toHaveLength(1);
  await next("delta/prefix_matched");
});

test.each(driveModes)("a host is told of replies that arrive whole, in %s mode", async (driveMode) => {
  const { t, host } = await startHost({ driveMode });
  faults.message = (message) => (message.type === "stream_event" ? [] : [message]);
  t.api.next({ text: "Looking.", toolCalls: [call("weather"), call("weather")] }, "Cold.");
  const first = await host.say("Weather?");
  expect(first.message.content.map(({ text, name }) => text ?? name)).toEqual(["Looking.", "weather", "weather"]);
  expect((await host.say(results(first, "Snow", "Ice"))).text).toBe("Cold.");
  expect(how(await host.say("Thanks"))).toBe(`done ${host.warm}`);
});

test("a reply that arrives whole, with no stream events, is recorded as usual", async () => {
  const { t, chat, next } = await started();
  faults.message = (message) => (message.type === "stream_event" ? [] : [message]);
  const turn = await t.say(chat, "<second>");
  expect([how(turn), turn.reply, (await t.messages(chat)).at(-1).blocks]).toEqual([
    "done delta/prefix_matched",
    "Fine.",
    [{ type: "text", text: "Fine." }],
  ]);
  expect(turn.usage.cacheReadTokens).toBeGreaterThan(0);
  await next("delta/prefix_matched");
});

test.each([
  ["the process ignores", "abort_timeout", { interrupt: () => new Promise(() => {}) }],
  [
    "leaves input queued",
    "tainted_abort",
    { message: (message) => [message.type === "result" ? { ...message, queued_turn_count: 1 } : message] },
  ],
])("a stop that %s closes the process, and keeps the text once", async (_, reason, fault) => {
  const { t, chat, events, next } = await started();
  t.api.next({ text: "Half", stall: "after" });
  await t.send(chat, "<second>");
  await expect.poll(events.text).toBe("Half");
  Object.assign(faults, fault);
  expect((await t.post(`/api/chats/${chat.id}/stop`)).turn.status).toBe("stopped");
  await next(`reattach/${reason}`);
  expect(timesSent(t.lastRequest, "Half")).toBe(1);
});

test("a stop during a resume ends the turn, and what the replaced process still sends is dropped", async () => {
  const { t, chat, next } = await started();
  await t.restart();
  const [reached, released] = [deferred<void>(), deferred<void>()];
  faults.message = (message) => {
    reached.resolve();
    return released.promise.then(() => [message]);
  };
  await t.send(chat, "<second>");
  await reached.promise;
  expect(how((await t.post(`/api/chats/${chat.id}/stop`)).turn)).toBe("stopped reattach/session_shutdown");

  const before = await t.messages(chat);
  released.resolve();
  await next("reattach/resume_initialization_aborted");
  expect((await t.messages(chat)).slice(before.length).map(({ role }) => role)).toEqual(["user", "assistant"]);
});

test.each([
  [
    "a result names another prompt",
    (message) => [message.type === "result" ? { ...unnamed(message), user_message_uuid: randomUUID() } : message],
  ],
  ["too much output names no prompt", (message) => [message.type === "stream_event" ? unnamed(message) : message]],
])("when %s, the turn fails and the next starts a new process", async (_, message) => {
  const { t, chat, next } = await started();
  faults.message = message;
  t.api.next("word ".repeat(100));
  const turn = await t.say(chat, "<second>");
  expect(turn).toMatchObject({ status: "failed", error: { detail: expect.stringContaining("matched no prompt") } });
  await next("reattach/turn_attribution_failed");
});

test("an API error that names no prompt is classed as that error, and not as a mismatch", async () => {
  const { t, chat } = await started();
  faults.message = (message) => [unnamed(message)];
  t.api.use(() => ({ error: { status: 402, message: "Pay up" } }));
  expect((await t.say(chat, "<second>")).error.detail).toMatch(/out of credit.*Pay up/);
});

test("a live process that refuses a model switch is replaced", async () => {
  const { t, chat } = await started();
  faults.setModel = () => Promise.reject(new Error("No."));
  expect(how(await t.say(chat, "<second>", { model: "claude/claude-opus-4-5" }))).toBe("done reattach/model_changed");
  expect(t.lastRequest.model).toBe("claude-opus-4-5");
});

test("midnight passes, and the digests hold", async () => {
  const { t, chat } = await started();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 24 * 3600_000, shouldAdvanceTime: true });
  const turn = await t.say(chat, "<second>").finally(vi.useRealTimers);
  expect(how(turn)).toBe("done delta/prefix_matched");
});
