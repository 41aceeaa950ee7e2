import sharp from "sharp";
import { expect, onTestFinished, test, vi } from "vitest";
import * as claudeConfig from "../../src/runtimes/claude/config.ts";
import { codex } from "../harness/codex.ts";
import { how, other, timesSent } from "../harness/index.ts";
import { assistant, said, startHost, user, weather } from "./host.ts";

const bulk = "A long document. ".repeat(3000);
const picture = (background) =>
  sharp({ create: { width: 8, height: 8, channels: 3, background } })
    .png()
    .toBuffer();

test("a list starts on several prompts, and volatile things do not change it", async () => {
  const { t, host } = await startHost();
  t.api.next({ thinking: "Let me see.", text: "Two words." });
  const first = await host.ask([user("One"), user([]), user("/clear @/etc/hostname")]);
  expect(how(first)).toBe("done bootstrap/new_chat");
  expect(first.message.content).toEqual([
    { type: "thinking", text: "Let me see." },
    { type: "text", text: "Two words." },
  ]);
  expect(t.lastRequest.tools).toEqual(["weather"]);
  expect(t.lastRequest.system).toMatch(/^.{0,200}You are Marmot\.$/s);
  expect(t.lastRequest.text).toBe("One\n\n/clear @/etc/hostname");

  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 24 * 3600_000, shouldAdvanceTime: true });
  onTestFinished(vi.useRealTimers);
  const restated = [
    { timestamp: 1, content: [{ text: "One", type: "text" }], role: "user" },
    user("/clear @/etc/hostname"),
    assistant([{ type: "thinking", text: "Let me see.", durationMs: 12 }]),
    { ...assistant(["Two ", "words.\n"].map((text) => ({ type: "text", text, index: 0 }))), id: "msg_1" },
    user([]),
    user("/model opus"),
  ];
  const { type, properties } = weather.inputSchema;
  const second = await host.ask(restated, { tools: [{ ...weather, inputSchema: { properties, type } }] });
  expect(how(second)).toBe("done delta/prefix_matched");
  expect(said(t.lastRequest).slice(1)).toEqual(["assistant: Two words.", "user: /model opus"]);
  expect(t.refusals()).toEqual([]);
});

test("a list takes in the turns of other providers once, also across a restart, and pays only for them", async () => {
  const { t, host } = await startHost({ model: other });
  await host.say(bulk);
  host.messages.push(user("Asked elsewhere"), assistant("Answered elsewhere"));
  expect(how(await host.say("Back"))).toBe("done reattach/model_selected");

  await host.conversations.close("session 1");
  host.messages.push(
    user("Look it up"),
    assistant([{ type: "tool_call", id: "call|7", name: "search", input: { for: "owls" } }]),
    { role: "tool", content: [{ type: "tool_result", callId: "call|7", content: "Three owls" }] },
    assistant("Found them"),
  );
  await host.restart();
  const back = await host.say("Back again");
  expect(how(back)).toBe("done reattach/model_selected");
  expect(said(t.lastRequest).slice(2)).toEqual([
    ...["user: Asked elsewhere", "assistant: Answered elsewhere", "user: Back", "assistant: You said: Back"],
    ...["user: Look it up", "tool_call: search", "tool_result: Three owls", "assistant: Found them"],
    "user: Back again",
  ]);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  expect(t.refusals()).toEqual([]);
});

test("the model is told of a new system prompt and new tools, and an upgrade is named", async () => {
  const { t, host } = await startHost();
  await host.say("One");
  const changed = { system: "You are Otter.", tools: [weather, { ...weather, name: "tides" }] };
  expect(how(await host.say("Two", changed))).toBe("done reattach/system_prompt_changed");
  expect(t.lastRequest).toMatchObject({ tools: ["tides", "weather"], system: expect.stringContaining("Marmot") });

  const description = "Forecasts. ".repeat(1000).trim();
  const tools = [{ ...weather, description }];
  expect(how(await host.say("Three", { ...changed, tools }))).toBe("done reattach/toolset_changed");
  expect(t.lastRequest.body.tools).toMatchObject([{ description, input_schema: weather.inputSchema }]);
  expect(timesSent(t.lastRequest, "You are Otter.")).toBe(1);

  const upgrade = vi.spyOn(claudeConfig, "sdkVersion").mockReturnValue("a later one");
  onTestFinished(() => upgrade.mockRestore());
  await host.restart();
  expect(how(await host.say("Four", { ...changed, tools }))).toBe("done reattach/options_changed");
});

test("a list forks at the last shared message, and names how the list differs", async () => {
  const { t, host } = await startHost();
  for (const text of [bulk, "Two", "Three"]) await host.say(text);
  const [one, reply] = host.messages;

  expect(how(await host.ask([one, reply, user(" "), user("Four")]))).toBe("done fork/history_rolled_back");
  expect(said(t.lastRequest).slice(2)).toEqual(["user: Four"]);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(bulk.length + 2000);

  const withoutBlank = [...host.messages.toSpliced(2, 1), user("Five")];
  expect(how(await host.ask(withoutBlank))).toBe("done fork/sent_stream_diverged");
  expect(said(t.lastRequest).slice(2)).toEqual(["user: Four", "assistant: You said: Four", "user: Five"]);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);

  expect(how(await host.ask([one, assistant("Rewritten"), user("Six")]))).toBe("done fork/assistant_rewritten");
  expect(said(t.lastRequest).slice(1)).toEqual(["assistant: Rewritten", "user: Six"]);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);

  const edited = [user("Edited"), ...host.messages.slice(1), user("Seven")];
  expect(how(await host.ask(edited, { thinking: "low" }))).toBe("done fork/sent_stream_diverged");
  expect(said(t.lastRequest).slice(0, 3)).toEqual(["user: Edited", "assistant: Rewritten", "user: Six"]);
  expect(how(await host.say("Eight"))).toBe("done delta/prefix_matched");
});

test("a recorded cause is reported after a restart, and none if the list did not change", async () => {
  const { t, host } = await startHost();
  const brought = [user("Earlier"), assistant("Reply"), user(bulk)];
  expect(how(await host.ask(brought))).toBe("done rebuild/registry_miss");
  await host.conversations.record("session 1", { cause: "compaction" });
  t.api.next({ thinking: "Signed.", text: "Thought about it" });
  expect(how(await host.say("The compaction was cancelled"))).toBe("done delta/prefix_matched");
  const whole = host.messages;

  await host.conversations.record("session 1", { cause: "compaction" });
  await host.conversations.record("session 2", { cause: "fork", from: "session 1" });
  await host.restart();
  expect(how(await host.ask([user("A summary"), user("Next")]))).toBe("done fork/tainted_compaction");
  expect(said(t.lastRequest)).toEqual(["user: A summary\n\nNext"]);

  expect(how(await host.ask([...whole, user("In the fork")], { key: "session 2" }))).toBe("done fork/tainted_fork");
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);

  await host.conversations.record("session 1", { cause: "branch" });
  expect(how(await host.ask([...whole, user("Old branch")]))).toBe("done fork/branch_diverged");
  expect(t.lastRequest.text).not.toMatch(/A summary|In the fork/);
  expect(t.lastRequest.messages.at(-2).blocks[0]).toEqual({ type: "thinking", text: "Signed." });
  expect(t.refusals()).toEqual([]);
});

test("an image is known by its bytes, and a process that the host closes keeps its binding", async () => {
  const { t, host } = await startHost({ model: other, config: { models: { [other]: { vision: true } } } });
  const [red, blue] = [await picture("red"), await picture("blue")];
  const showing = (data) => user([{ type: "file", data }]);
  const { message } = await host.ask([showing(red)]);
  await host.conversations.close("session 1");

  const again = await host.ask([showing(red.toString("base64")), message, user("Two")]);
  expect(how(again)).toBe("done reattach/session_shutdown");
  expect(JSON.stringify(t.lastRequest.body)).toContain(red.toString("base64"));
  expect(how(await host.ask([showing(blue), message, user("Two")]))).toBe("done fork/sent_stream_diverged");
  expect(JSON.stringify(t.lastRequest.body)).toContain(blue.toString("base64"));
});

test("another of our providers gets the host's system prompt and tools alone, and the same history", async () => {
  const { t, host } = await startHost();
  await host.say("One");
  expect(how(await host.say("/clear", { model: other }))).toBe("done rebuild/model_selected");
  expect(t.lastRequest).toMatchObject({ format: "openai-chat", system: "You are Marmot.", tools: ["weather"] });
  expect(said(t.lastRequest)).toEqual(["user: One", "assistant: You said: One", "user: /clear"]);
  const third = await host.say("Three");
  expect([how(third), third.summarised]).toEqual(["done delta/prefix_matched", undefined]);

  t.api.next({ error: { status: 400, message: "This model's maximum context length is 128000 tokens." } }, "In short.");
  expect(await host.say("Four")).toMatchObject({ text: "You said: Four", summarised: true });
});

test("a cause is named for a history that was never seen, and a key is free again once its chat is erased", async () => {
  const { t, host } = await startHost({ model: other });
  await host.conversations.record("session 1", { cause: "fork" });
  const sound = user([{ type: "file", data: Uint8Array.of(0, 1, 2), name: "song.ogg" }]);
  expect(how(await host.ask([sound, assistant("Nice"), user("Two")]))).toBe("done fork/tainted_fork");
  expect(t.lastRequest.text).toContain("song.ogg is not shown");

  const { id } = await host.conversations.chatOf("session 1");
  await host.library.chats.trash(id);
  await expect(host.say("Three")).rejects.toMatchObject({ kind: "gone" });
  await host.library.chats.erase(id);
  expect(await host.conversations.chatOf("session 1")).toBeNull();
  expect(how(await host.say("Three"))).toBe("done rebuild/registry_miss");
});

test("a turn that someone else sent to the chat is no part of the host's history", async () => {
  const { t, host } = await startHost({ model: other });
  const { chatId } = await host.say("One");
  await host.library.stream(chatId, "From elsewhere").result;
  expect(how(await host.say("Two"))).toBe("done fork/history_rolled_back");
  expect(said(t.lastRequest)).toEqual(["user: One", "assistant: You said: One", "user: Two"]);
});

test("a call that makes no sense is refused with its cause, and changes nothing", async () => {
  const { t, host } = await startHost({ model: other });
  await host.say("One");
  const next = [...host.messages, user("Two")];
  for (const [messages, more, cause] of [
    [[], {}, /nothing to answer/],
    [host.messages, {}, /nothing to answer/],
    [[user(" \n")], {}, /nothing to answer/],
    [[{ role: "robot", content: "Hi" }], {}, /messages\[0\]\.role/],
    [[user([{ type: "file", data: "https://example.com/a.png" }])], {}, /not a URL/],
    [[user([{ type: "file", data: Uint8Array.of(0, 1) }])], {}, /not an image/],
    [next, { key: "" }, /Name the conversation/],
    [next, { model: "other/none" }, /There is no model/],
    [next, { model: codex }, /cannot work with a host's tools/],
    [next, { tools: [weather, weather] }, /a name of its own/],
    [next, { tools: [{ ...weather, name: "a b" }] }, /tools\[0\]\.name/],
    [next, { sytem: "A typo" }, /sytem/],
  ]) {
    await expect(host.stream(messages, more).result).rejects.toThrow(cause);
  }
  expect(how(await host.ask(next))).toBe("done delta/prefix_matched");
  expect(t.api.requests).toHaveLength(2);
});
