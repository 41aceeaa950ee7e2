import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { bash, claude, how, other, timesSent } from "../harness/index.ts";
import { assistant, call, results, said, startHost, user, weather } from "./host.ts";

const askWeather = (...cities) => ({ toolCalls: cities.map((city) => call("weather", { city })) });
const bulk = "A long document. ".repeat(3000);

async function abortAtFirstText(host, messages) {
  const stopping = new AbortController();
  const stream = host.stream(messages, { signal: stopping.signal });
  for await (const _ of stream) stopping.abort();
  return stream.result;
}

describe.each([claude, other])("on %s", (model) => {
  test("a call ends at the model's tool calls, and the same agent takes their results", async () => {
    const { t, host } = await startHost({ model });
    t.api.next({ text: "Let me look.", ...askWeather("Oslo", "Rome"), chunkDelayMs: 20 }, askWeather("Lima"), "Mixed.");
    const stream = host.stream([user("Weather?")]);
    const first = await stream.result;
    expect(how(first)).toBe("tool_calls bootstrap/new_chat");
    expect(first.message.content).toMatchObject([
      { type: "text", text: "Let me look." },
      { type: "tool_call", name: "weather", input: { city: "Oslo" } },
      { type: "tool_call", name: "weather", input: { city: "Rome" } },
    ]);
    host.messages = [user("Weather?"), first.message];
    await expect(host.say(results(first, "Cold"))).rejects.toThrow(/no result: \S+ \(weather\)/);

    const [cold, failed] = results(first, "Cold", "No such city").content;
    const inTwo = [{ ...failed, isError: true }, cold].map((result) => ({ role: "tool", content: [result] }));
    const second = await host.ask([...host.messages, ...inTwo]);
    expect(how(second)).toBe("tool_calls delta/prefix_matched");
    expect(t.lastRequest.toolResults).toMatchObject([{ text: "Cold" }, { text: "No such city" }]);

    const long = "Foggy. ".repeat(20_000).trim();
    const last = await host.say(results(second, long));
    expect(last).toMatchObject({ status: "done", text: "Mixed.", turnId: first.turnId });
    expect(t.lastRequest.toolResults).toMatchObject([{ text: long }]);
    const { usage } = await host.library.turns.get(last.turnId);
    const shares = [first, second, last].map((it) => it.usage.outputTokens);
    expect(Math.min(...shares)).toBeGreaterThan(0);
    expect(shares.reduce((a, b) => a + b)).toBe(usage.outputTokens);

    host.messages.splice(2, 2, { role: "tool", content: [cold, { ...failed, isError: true }] });
    expect(how(await host.say("Thanks"))).toBe("done delta/prefix_matched");
    expect(t.api.requests).toHaveLength(4);

    t.api.next(askWeather("Bern"));
    const waiting = await host.say("And Bern?");
    const steered = await host.ask([...host.messages, results(waiting, "Snow"), user("In Fahrenheit")]);
    expect(how(steered)).toBe("done reattach/host_steered");
    expect(t.lastRequest.text).toMatch(/Snow.*In Fahrenheit$/s);
    expect(t.refusals()).toEqual([]);
  });

  test("results may come after a restart, with other tools, or never", async () => {
    const { t, host } = await startHost({ model });
    t.api.next({ thinking: "Look first.", ...askWeather("Oslo", "Rome") }, askWeather("Lima"), askWeather("Bern"));
    const first = await host.say(bulk);
    await host.restart();
    const second = await host.say(results(first, "Cold", ""));
    expect(how(second)).toBe("tool_calls reattach/session_shutdown");
    expect(said(t.lastRequest).slice(1, 5)).toEqual([
      ...["tool_call: weather", "tool_call: weather"],
      ...["tool_result: Cold", "tool_result: (no output)"],
    ]);
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);

    host.settings.tools = [weather, { ...weather, name: "tides" }];
    expect(how(await host.say(results(second, "Foggy")))).toBe("tool_calls reattach/toolset_changed");
    expect(how(await host.say("Never mind"))).toBe("done reattach/tainted_abort");
    expect(t.lastRequest.text).toMatch(/Cold.*Foggy.*Bern.*outcome is unknown.*Never mind$/s);

    host.messages[2] = results(first, "Cold");
    expect(how(await host.say("The empty result is gone"))).toBe("done fork/sent_stream_diverged");
    expect(t.refusals()).toEqual([]);
  });

  test("an abort keeps the text so far, and the host may keep it, shorten it or drop it", async () => {
    const { t, host } = await startHost({ model });
    const stalling = { text: "Half a thought", stall: "after" };
    t.api.next(stalling);
    const stopped = await abortAtFirstText(host, [user("One")]);
    expect(stopped).toMatchObject({ status: "stopped", text: expect.stringMatching(/^Half/) });
    expect(how(await host.ask([user("One"), stopped.message, user("Two")]))).toBe("done delta/prefix_matched");

    for (const kept of [[assistant("Ha")], []]) {
      t.api.next(stalling);
      const list = [...host.messages, user("Again")];
      await abortAtFirstText(host, list);
      const reply = await host.ask([...list, ...kept, user("Go")]);
      expect(how(reply)).toBe("done reattach/tainted_abort");
      expect(t.lastRequest.text).toMatch(
        kept.length > 0 ? /Again\s+Ha\s+Go$/ : /Again\s+(No response requested.\s+)?Go$/,
      );
    }
    await expect(host.say("Never sent", { signal: AbortSignal.abort() })).rejects.toMatchObject({ name: "AbortError" });
    expect(t.refusals()).toEqual([]);
  });
});

test("a call that is tried again lands once", async () => {
  const { t, host } = await startHost({ model: other });
  const [first, twin] = await Promise.all([host.say("One"), host.say("One")]);
  expect(twin).toEqual(first);
  expect(t.api.requests).toHaveLength(1);

  const list = [...host.messages, user("Two")];
  let isDown = true;
  t.api.use(() => (isDown ? { error: { status: 404, message: "Not now" } } : undefined));
  const failed = await host.ask(list, { idempotencyKey: "two" });
  expect(failed).toMatchObject({ status: "failed", error: { remedy: expect.any(String) } });
  isDown = false;
  const second = await host.ask(list, { idempotencyKey: "two" });
  expect(how(second)).toBe("done reattach/query_failed");
  expect(timesSent(t.lastRequest, "Two")).toBe(1);

  await host.restart();
  const asked = t.api.requests.length;
  expect(await host.ask(list, { idempotencyKey: "two" })).toEqual(second);
  await expect(host.say("Three", { idempotencyKey: "two" })).rejects.toMatchObject({ kind: "conflict" });
  expect(t.api.requests).toHaveLength(asked);

  t.api.next("Another answer");
  expect(how(await host.ask(list))).toBe("done fork/history_rolled_back");
  expect(said(t.lastRequest)).toEqual(["user: One", "assistant: You said: One", "user: Two"]);
});

test("in batch mode an agent waits for results too, and that mode is the reason for each later start", async () => {
  const { t, host } = await startHost({ driveMode: "batch" });
  t.api.next(askWeather("Oslo"), "Cold it is.", { text: "Half a thought", stall: "after" });
  const first = await host.say("Weather?");
  const second = await host.say(results(first, "Cold"));
  expect([how(second), second.turnId]).toEqual(["done delta/prefix_matched", first.turnId]);
  await host.conversations.close("session 1");
  const list = [...host.messages, user("Again")];
  expect(how(await abortAtFirstText(host, list))).toBe("stopped reattach/batch_mode");
  expect(how(await host.ask([...list, assistant("Ha"), user("Go")]))).toBe("done reattach/batch_mode");
  expect(t.lastRequest.text).toMatch(/Cold.*Again\s+Ha\s+Go$/s);
  expect(t.refusals()).toEqual([]);
});

test("two different calls at once on one key run in order, and neither sees the other's prompt", async () => {
  const { t, host } = await startHost({ model: other });
  await host.say("One");
  const impatient = new AbortController();
  const calls = [host.say("Left"), host.say("Right"), host.say("Gave up", { signal: impatient.signal })];
  impatient.abort();
  await expect(calls.pop()).rejects.toMatchObject({ name: "AbortError" });
  const replies = await Promise.all(calls);
  expect(replies.map(how)).toEqual(["done delta/prefix_matched", "done fork/sent_stream_diverged"]);
  expect(t.api.requests.map((request) => said(request).slice(2))).toEqual([[], ["user: Left"], ["user: Right"]]);
});

test.each([
  ["capacity", { maxProcesses: 1 }],
  ["idle_ttl", { idleSeconds: 0.2 }],
])("an agent that waits for its host is closed like an idle one: %s", async (reason, pool) => {
  const { t, host } = await startHost({ config: { pool } });
  t.api.next(askWeather("Oslo"));
  const first = await host.say("Weather?");
  if (reason === "capacity") await host.stream([user("Another")], { key: "session 2" }).result;
  expect(await host.library.turns.get(first.turnId, 20)).toMatchObject({ status: "stopped" });
  expect(how(await host.say(results(first, "Cold")))).toBe(`done reattach/${reason}`);
  expect(said(t.lastRequest)).toContain("tool_result: Cold");
});

test.each([claude, other])("a host may ask for the agent's own tools too, and decides on them: %s", async (model) => {
  const { t, host, project } = await startHost({ model });
  const asked = [];
  host.settings.tools = [weather, { ...weather, name: "Read" }];
  const onApproval = ({ tool }) => asked.push(tool) && { decision: "allow" };
  Object.assign(host.settings, { builtInTools: true, onApproval });
  t.api.next(bash("touch made && echo Made it"), { toolCalls: [call("Read", { city: "Oslo" })] });
  const first = await host.say("Go");
  expect(first.message.content).toMatchObject([{ name: "Read" }]);
  expect(t.lastRequest.tools).toEqual(expect.arrayContaining(["Bash", "weather"]));
  expect(t.lastRequest.system).toContain("You are Marmot.");
  expect([asked, existsSync(join(project.path, "made"))]).toEqual([["Bash"], true]);

  await host.restart();
  expect(await host.say(results(first, "Cold"))).toMatchObject({ status: "done" });
  expect(t.lastRequest.text).toMatch(/Made it.*Oslo.*Cold/s);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  expect(t.refusals()).toEqual([]);
});

test("a call never reaches the host if its tool is unknown or its reply broke off, and one that it drops is gone", async () => {
  const { t, host } = await startHost();
  t.api.next(bash("touch made"), askWeather("Nice"));
  const first = await host.say("Weather?");
  expect(first.message.content).toMatchObject([{ name: "weather" }]);
  expect(t.lastRequest.toolResults).toMatchObject([{ isError: true }]);
  // A result may hold an image.
  const data = await sharp({ create: { width: 8, height: 8, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  expect(how(await host.say(results(first, [{ type: "file", data }])))).toBe("done delta/prefix_matched");
  expect(t.lastRequest.body.messages.at(-1).content[0].content[0]).toMatchObject({ type: "image" });

  t.api.next({ text: "Looking.", ...askWeather("Oslo", "Rome"), breakOff: "drop" }, "No luck.");
  expect((await host.say("One")).message.content).toEqual([{ type: "text", text: "Looking.\n\nNo luck." }]);

  t.api.next({ ...askWeather("Lima", "Bern"), stall: "after" });
  const stopping = new AbortController();
  const stopped = host.say("Two", { signal: stopping.signal });
  await expect.poll(() => readFileSync(t.transcripts()[0], "utf8")).toContain("Lima");
  stopping.abort();
  expect(await stopped).toMatchObject({ status: "stopped", message: { content: [] } });
  t.api.next(askWeather("Kyiv"));
  await host.say("Three");
  expect(t.lastRequest.text).not.toContain("Lima");

  host.messages.splice(-1, 1, assistant("No call after all"));
  expect(how(await host.say("Four"))).toBe("done fork/assistant_rewritten");
  expect(t.lastRequest.text).not.toMatch(/Lima|Kyiv/);
  expect(t.refusals()).toEqual([]);
});
