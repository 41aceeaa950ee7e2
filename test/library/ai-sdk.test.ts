import { convertToModelMessages, generateText, Output, readUIMessageStream, stepCountIs, streamText, tool } from "ai";
import { expect, test } from "vitest";
import { z } from "zod";
import { createThroughlineProvider } from "../../src/library/ai-sdk/index.ts";
import { claude, other } from "../harness/index.ts";
import { call, said, startHost, user } from "./host.ts";

const weather = tool({
  inputSchema: z.object({ city: z.string(), unit: z.string().default("C") }),
  execute: ({ city, unit }) => (city === "Atlantis" ? Promise.reject(new Error("It sank")) : { unit, degrees: 3 }),
});

const how = ({ providerMetadata: { throughline } }) =>
  `${throughline.continuity.kind}/${throughline.continuity.reason}`;

async function start(modelId) {
  const { t, host } = await startHost();
  const provider = createThroughlineProvider(host.library);
  return { t, provider, model: provider(modelId, { key: "chat 1" }) };
}

test("streamText runs tools over several steps, and goes on from the messages that a UI kept", async () => {
  const { t, model } = await start(claude);
  const toolCalls = [call("weather", { city: "Oslo", extra: 1 }), call("weather", { city: "Atlantis" })];
  t.api.next({ thinking: "Ask the tool.", text: "One moment.", toolCalls }, "Cold, and wet.");
  const setup = { model, system: "You are Marmot.", tools: { weather }, stopWhen: stepCountIs(5) };
  const result = streamText({ ...setup, prompt: "Weather?" });
  let shown = null;
  for await (const message of readUIMessageStream({ stream: result.toUIMessageStream() })) shown = message;

  const steps = await result.steps;
  expect(steps).toMatchObject([
    { reasoningText: "Ask the tool.", text: "One moment.", finishReason: "tool-calls", warnings: [] },
    { text: "Cold, and wet.", finishReason: "stop" },
  ]);
  expect(steps.map(how)).toEqual(["bootstrap/new_chat", "delta/prefix_matched"]);
  expect(t.lastRequest.toolResults).toMatchObject([
    { text: '{"degrees":3,"unit":"C"}', isError: false },
    { text: "It sank", isError: true },
  ]);

  const kept = await convertToModelMessages(JSON.parse(JSON.stringify([shown])));
  const next = await generateText({ ...setup, messages: [user("Weather?"), ...kept, user("Thanks")] });
  expect([how(next), next.text]).toEqual(["delta/prefix_matched", "You said: Thanks"]);
  expect(t.refusals()).toEqual([]);
});

test("generateText gives each step's usage and warnings, and structured output keeps the cache", async () => {
  const { t, model } = await start(claude);
  t.api.next({ toolCalls: [call("weather", { city: "Oslo" })] }, "Cold.");
  const prompt = "A long question. ".repeat(2000);
  const result = await generateText({ model, prompt, tools: { weather }, stopWhen: stepCountIs(5), temperature: 0 });
  expect(result.warnings).toEqual([{ type: "unsupported", feature: "temperature" }]);
  const [first, second] = result.steps.map(({ usage }) => usage);
  expect(first.inputTokenDetails).toMatchObject({ cacheReadTokens: 0 });
  expect(first.inputTokens).toBeGreaterThan(prompt.length / 4);
  expect(second.inputTokenDetails.cacheReadTokens).toBe(first.inputTokenDetails.cacheWriteTokens);
  expect(Math.min(first.outputTokens, second.outputTokens)).toBeGreaterThan(1);

  t.api.next('{"city":"Oslo"}');
  const output = Output.object({ schema: z.object({ city: z.string().describe("Where it is cold") }) });
  const messages = [user(prompt), ...result.response.messages, user("Where?")];
  const structured = await generateText({ model, messages, tools: { weather }, output });
  expect([structured.output, how(structured)]).toEqual([{ city: "Oslo" }, "reattach/system_prompt_changed"]);
  expect(structured.warnings).toMatchObject([{ type: "compatibility", feature: "responseFormat" }]);
  expect(t.lastRequest.text).toContain("Where it is cold");
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
});

test("an abort ends the stream as one, and the conversation goes on", async () => {
  const { t, model } = await start(other);
  t.api.next({ text: "Half a thought", stall: "after" }, { stall: "before" });
  const stopping = new AbortController();
  const types = [];
  for await (const { type } of streamText({ model, prompt: "One", abortSignal: stopping.signal }).fullStream) {
    if (types.push(type) && type === "text-delta") stopping.abort();
  }
  expect(types.at(-1)).toBe("abort");

  const leaving = new AbortController();
  const pending = generateText({ model, prompt: "One", abortSignal: leaving.signal });
  await expect.poll(() => t.api.requests).toHaveLength(2);
  leaving.abort();
  await expect(pending).rejects.toMatchObject({ name: "AbortError" });
  expect(how(await generateText({ model, prompt: "One" }))).toMatch(/^bootstrap/);
  expect(said(t.lastRequest)).toEqual(["user: One"]);
});

test("an edit of a call's arguments reaches the model", async () => {
  const { t, model } = await start(other);
  t.api.next({ toolCalls: [call("weather", { city: "Secret" })] });
  const { response } = await generateText({ model, prompt: "One", tools: { weather }, stopWhen: stepCountIs(5) });
  response.messages[0].content[0].input.city = "Redacted";
  const messages = [user("One"), ...response.messages, user("Two")];
  expect(how(await generateText({ model, messages, tools: { weather } }))).toBe("fork/assistant_rewritten");
  expect(t.lastRequest.text).not.toContain("Secret");
});

test("errors name their cause, and the SDK does not try again what the engine has tried", async () => {
  const { t, provider } = await start(other);
  const model = provider.languageModel(other);
  await expect(generateText({ model, prompt: "One" })).rejects.toThrow(/which conversation/);
  expect(() => provider.embeddingModel("any")).toThrow(/No such embeddingModel/);

  t.api.use(() => ({ error: { status: 404, message: "No such thing" } }));
  const request = { model, prompt: "One", providerOptions: { throughline: { key: "chat 2" } } };
  await expect(generateText(request)).rejects.toThrow(/No such thing/);
  const errors = [];
  await streamText({ ...request, onError: ({ error }) => errors.push(error) }).consumeStream();
  expect(errors).toMatchObject([{ name: "Problem", detail: expect.stringContaining("No such thing") }]);
  expect(t.api.requests).toHaveLength(2);
});
