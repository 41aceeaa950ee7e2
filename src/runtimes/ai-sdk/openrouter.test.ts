import { expect, test } from "vitest";
import type { RecordedRequest } from "../../testing/index.ts";
import { startChat, type TestChat } from "./chat.fixture.ts";

const claude = "anthropic/claude-opus-5";
const glob = { name: "Glob", input: { pattern: "*" } };

function choose(chat: TestChat, name: string): void {
  chat.settings.model = { ...chat.settings.model, id: `chat/${name}`, name };
}

async function startRouted(name: string): Promise<TestChat> {
  const chat = await startChat();
  chat.provider.server = "openrouter";
  choose(chat, name);
  return chat;
}

function detailsIn({ body }: RecordedRequest): unknown[] {
  return (body as { messages: { reasoning_details?: unknown[] }[] }).messages.flatMap(
    ({ reasoning_details }) => reasoning_details ?? [],
  );
}

test("Claude reads each request from the cache at the next step, and after a restart", async () => {
  const chat = await startRouted(claude);
  chat.api.next({ thinking: "Let me look.", toolCalls: [glob] }, { toolCalls: Array(25).fill(glob) }, "None.");
  await chat.send("Go.");
  await chat.restart();
  await chat.send("Again.");

  const caches = chat.api.requests.map(({ cache }) => cache);
  const sizes = caches.map(({ readBytes, uncachedBytes }) => readBytes + uncachedBytes);
  expect(caches.map(({ readBytes }) => readBytes)).toEqual([0, ...sizes.slice(0, 3)]);
  const [first, second] = chat.events.filter((event) => event.type === "usage").map(({ tokens }) => tokens);
  expect(first).toMatchObject({ inputTokens: 0, cacheReadTokens: 0 });
  expect(second).toMatchObject({ inputTokens: 0, cacheReadTokens: first?.cacheWriteTokens });
});

test("Claude reads its last request from the cache after a long visit to another model", async () => {
  const chat = await startRouted(claude);
  await chat.send("Go.");
  const { readBytes, uncachedBytes } = chat.lastRequest.cache;
  choose(chat, "qwen/qwen3-coder");
  for (let turn = 0; turn < 12; turn++) await chat.send("And you?");
  choose(chat, claude);
  await chat.send("Again.");
  expect(chat.lastRequest.cache.readBytes).toBe(readBytes + uncachedBytes);
  expect(JSON.stringify(chat.api.requests.map(({ body }) => body))).not.toContain("isOwnReply");
});

test("another model, another server and a lone question get no marks", async () => {
  const chat = await startRouted(claude);
  const { signal } = new AbortController();
  await chat.runtime.complete({ model: chat.settings.model, account: null, text: "Summarise.", signal });
  choose(chat, "qwen/qwen3-coder");
  await chat.send("Go.");
  await chat.restart("chat");
  choose(chat, claude);
  await chat.send("Go.");

  expect(chat.api.requests.map(({ body }) => JSON.stringify(body).includes("cache_control"))).toEqual([
    false,
    false,
    false,
  ]);
});

test.each([
  [claude, [{ type: "reasoning.text", text: "Let me look.", signature: expect.any(String) }]],
  ["google/gemini-3-pro", [{ type: "reasoning.encrypted" }]],
])("the reasoning details of %s go back whole if they are signed, to it alone", async (name, details) => {
  const chat = await startRouted(name);
  chat.api.next({ thinking: "Let me look.", toolCalls: [glob] }, "None.");
  expect(await chat.send("Go.")).toMatchObject({ status: "done" });
  const sent = detailsIn(chat.lastRequest);
  expect(sent).toMatchObject(details);

  choose(chat, "anthropic/claude-sonnet-5");
  await chat.send("And you?");
  expect(JSON.stringify(chat.lastRequest.body)).not.toMatch(/reasoning_details|Let me look/);

  await chat.restart();
  choose(chat, name);
  await chat.send("Again.");
  expect(JSON.stringify(detailsIn(chat.lastRequest))).toBe(JSON.stringify(sent));
  expect(chat.api.requests.filter(({ refusal }) => refusal)).toEqual([]);
});

test("a signature that comes with no thinking goes back too", async () => {
  const chat = await startRouted("google/gemini-3-pro");
  chat.api.next({ toolCalls: [glob] }, "None.");
  expect(await chat.send("Go.")).toMatchObject({ status: "done" });
  expect(detailsIn(chat.lastRequest)).toMatchObject([{ type: "reasoning.encrypted" }]);
});

test("an empty list of details goes back too, since DeepSeek refuses a call without it", async () => {
  const chat = await startRouted("acme/reasoner");
  const call = { index: 0, id: "call_0", function: { name: "Glob", arguments: '{"pattern":"*"}' } };
  const choices = [{ delta: { reasoning_details: [], tool_calls: [call] }, finish_reason: "tool_calls" }];
  chat.api.next({ raw: { body: `data: ${JSON.stringify({ choices })}\n\n` } }, "None.");
  expect(await chat.send("Go.")).toMatchObject({ status: "done" });
  expect(JSON.stringify(chat.lastRequest.body)).toContain('"reasoning_details":[]');
});

test("details that the upstream refuses are left out from then on", async () => {
  const chat = await startRouted(claude);
  chat.api.next({ thinking: "Let me look.", text: "Hi." });
  await chat.send("Go.");
  for (const { native } of chat.log) if (native) native.json = native.json.replaceAll("Let me", "Let us");

  expect(await chat.send("Again.")).toMatchObject({ status: "done" });
  expect(chat.api.requests.map(({ status }) => status)).toEqual([200, 400, 200]);
});

test("a router's reply is reported under the model that gave it", async () => {
  const chat = await startRouted("openrouter/auto");
  const choices = [{ delta: { content: "Hi" }, finish_reason: "stop" }];
  const chunk = { model: claude, choices, usage: { prompt_tokens: 9, completion_tokens: 1, cost: 0.5 } };
  chat.api.next({ raw: { body: `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n` } });
  await chat.send("Go.");
  expect(chat.events.find(({ type }) => type === "usage")).toMatchObject({ model: `chat/${claude}`, costUsd: 0.5 });
});
