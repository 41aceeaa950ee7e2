import { randomUUID } from "node:crypto";
import deferred from "p-defer";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { driveModes, how, install, startInstallation, timesSent } from "./harness/index.ts";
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

test.each(driveModes)("a host is told of replies that arrive whole, in %s mode", async (driveMode) => {
  const { t, host } = await startHost({ driveMode });
  faults.message = (message) => (message.type === "stream_event" ? [] : [message]);
  t.api.next({ text: "Looking.", toolCalls: [call("weather"), call("weather")] }, "Cold.");
  const first = await host.say("Weather?");
  expect(first.message.content.map(({ text, name }) => text ?? name)).toEqual(["Looking.", "weather", "weather"]);
  expect((await host.say(results(first, "Snow", "Ice"))).text).toBe("Cold.");
  expect(how(await host.say("Thanks"))).toBe(`done ${host.warm}`);
});

// The process that one test's last turn starts is the live one of the next.
describe("in a chat with a live process", () => {
  let [t, chat, prompt, count] = [null, null, "", 0];
  beforeAll(async () => {
    t = await startInstallation({ api: { script: () => "Fine." } });
    chat = await t.chat();
    await t.say(chat, "<first>");
  });
  afterAll(() => t.close());
  beforeEach(() => {
    prompt = `<prompt ${++count}>`;
  });

  async function next(expected) {
    for (const name of Object.keys(faults)) delete faults[name];
    expect(how(await t.say(chat, "Next"))).toBe(`done ${expected}`);
    expect([timesSent(t.lastRequest, "<first>"), timesSent(t.lastRequest, prompt), t.refusals()]).toEqual([1, 1, []]);
  }

  test("a resume that finds no conversation is rebuilt in the same turn, with one observation", async () => {
    await t.restart();
    faults.options = (options) => {
      delete faults.options;
      return { ...options, resume: randomUUID() };
    };
    const turn = await t.say(chat, prompt);
    expect([how(turn), turn.continuity.attempts]).toEqual(["done rebuild/resume_initialization_failed", 2]);
    expect(t.logs.filter(({ turnId }) => turnId === turn.id)).toHaveLength(1);
    await next("delta/prefix_matched");
  });

  test("a reply that arrives whole, with no stream events, is recorded as usual", async () => {
    faults.message = (message) => (message.type === "stream_event" ? [] : [message]);
    const turn = await t.say(chat, prompt);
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
    const events = await t.follow(`/api/chats/${chat.id}/events`);
    const half = `Half of reply ${count}`;
    t.api.next({ text: half, stall: "after" });
    await t.send(chat, prompt);
    await expect.poll(events.text).toBe(half);
    Object.assign(faults, fault);
    expect((await t.post(`/api/chats/${chat.id}/stop`)).turn.status).toBe("stopped");
    await next(`reattach/${reason}`);
    expect(timesSent(t.lastRequest, half)).toBe(1);
  });

  test("a stop during a resume ends the turn, and what the replaced process still sends is dropped", async () => {
    await t.restart();
    const [reached, released] = [deferred<void>(), deferred<void>()];
    faults.message = (message) => {
      reached.resolve();
      return released.promise.then(() => [message]);
    };
    await t.send(chat, prompt);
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
    faults.message = message;
    t.api.next("word ".repeat(100));
    const turn = await t.say(chat, prompt);
    expect(turn).toMatchObject({ status: "failed", error: { detail: expect.stringContaining("matched no prompt") } });
    await next("reattach/turn_attribution_failed");
  });

  test("midnight passes, and the digests hold", async () => {
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 24 * 3600_000, shouldAdvanceTime: true });
    const turn = await t.say(chat, prompt).finally(vi.useRealTimers);
    expect(how(turn)).toBe("done delta/prefix_matched");
  });

  test("a live process that refuses a model switch is replaced", async () => {
    faults.setModel = () => Promise.reject(new Error("No."));
    expect(how(await t.say(chat, prompt, { model: "claude/claude-opus-4-5" }))).toBe("done reattach/model_changed");
    expect(t.lastRequest.model).toBe("claude-opus-4-5");
  });

  // This one blocks the account, so it comes last.
  test("an API error that names no prompt is classed as that error, and not as a mismatch", async () => {
    faults.message = (message) => [unnamed(message)];
    t.api.use(() => ({ error: { status: 402, message: "Pay up" } }));
    expect((await t.say(chat, prompt)).error.detail).toMatch(/out of credit.*Pay up/);
  });
});
