import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { modelTable } from "../src/chat/model-table.ts";
import { costOf } from "../src/chat/pricing.ts";
import { eventFrame } from "../src/testing/streaming.ts";
import { signIn, withoutKey } from "./harness/claude-login.ts";
import { bash, claude, install, other } from "./harness/index.ts";
import { claudeSession, importChat } from "./history/transcripts.ts";

const [sonnet, opus, haiku] = ["claude/claude-sonnet-5-6", "claude/claude-opus-5-6", "claude/claude-haiku-5-5"];
const usd = (amount) => expect.closeTo(amount, 8);
const forHour = (tokens) => ({
  cache_creation_input_tokens: tokens,
  cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: tokens },
});

/** Answers as Anthropic does, with this usage. */
function billing(counts, answeredBy = undefined) {
  const usage = { input_tokens: 0, output_tokens: 0, ...counts };
  return ({ stream, model }) => {
    const message = { id: randomUUID(), type: "message", role: "assistant", model: answeredBy ?? model, content: [] };
    const body = [
      eventFrame("message_start", { message: { ...message, usage } }),
      eventFrame("content_block_start", { index: 0, content_block: { type: "text", text: "" } }),
      eventFrame("content_block_delta", { index: 0, delta: { type: "text_delta", text: "Fine." } }),
      eventFrame("content_block_stop", { index: 0 }),
      eventFrame("message_delta", { delta: { stop_reason: "end_turn" }, usage }),
      eventFrame("message_stop"),
    ];
    return stream ? { raw: { body } } : undefined;
  };
}

test("a turn on Claude costs what the binary reckons, and our list prices agree with it", async () => {
  const own = "claude/house-model";
  const t = await install({
    config: { models: { [own]: { prices: { input: 1, output: 1, cacheRead: 1, cacheWrite: 1 } } } },
  });
  const chat = await t.chat();
  async function bill(model, usage, answeredBy = undefined) {
    t.api.use(billing(usage, answeredBy));
    const turn = await t.say(chat, "Go", { model });
    return [turn.model, turn.usage.estimatedCostUsd];
  }
  expect(await bill(claude, forHour(100_000))).toEqual([claude, usd(0.6)]);
  expect(await bill(haiku, { input_tokens: 100_000 })).toEqual([haiku, usd(0.01)]);
  expect(await bill(own, { input_tokens: 1000, speed: "fast" })).toEqual([own, usd(0.001)]);
  // Only the binary knows this surcharge, so the costs below are its own too.
  expect(await bill(opus, { input_tokens: 1000, speed: "fast" })).toEqual([opus, usd(0.008)]);
  expect(await bill(opus, { input_tokens: 1000 }, "claude-haiku-4-5-20251001")).toEqual([
    "claude/claude-haiku-4-5",
    usd(0.001),
  ]);

  const tokens = { inputTokens: 700, cacheReadTokens: 110_000, cacheWriteTokens: 5000, outputTokens: 300 };
  const usage = {
    ...{ input_tokens: 700, cache_read_input_tokens: 110_000, cache_creation_input_tokens: 5000, output_tokens: 300 },
    cache_creation: { ephemeral_5m_input_tokens: 3000, ephemeral_1h_input_tokens: 2000 },
    server_tool_use: { web_search_requests: 1 },
  };
  const models = (await t.get("/api/models")).items;
  for (const id of Object.keys(modelTable).filter((id) => id.startsWith("claude/"))) {
    const ours = costOf(
      { ...tokens, cacheWrite1hTokens: 2000, webSearches: 1 },
      models.find((model) => model.id === id).prices,
    );
    expect(await bill(id, usage)).toEqual([id, usd(ours)]);
  }
});

test("a command and a subagent on another model count at that model's price", async () => {
  const t = await install({ config: { defaultModel: sonnet } });
  const files = { ".claude/commands/deep.md": "---\nmodel: claude-opus-5-6\n---\nThink hard" };
  const chat = await t.chat(await t.project({ path: t.folder(files) }));
  await t.say(chat, "Filler. ".repeat(2000));
  const deep = await t.say(chat, "/deep");
  expect([deep.model, deep.continuity.cacheMiss?.reason]).toEqual([opus, "other_model"]);
  expect(deep.usage.estimatedCostUsd).toEqual(
    usd(costOf(deep.usage, { input: 4, output: 20, cacheRead: 0.2, cacheWrite: 5 })),
  );

  const onSonnet = { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 };
  const input = { description: "Count", prompt: "Count", model: "haiku", run_in_background: false };
  const toolCalls = [{ name: "Agent", input }];
  t.api.use((request) => {
    if (request.model !== "claude-sonnet-5-6") return billing({ input_tokens: 50_000 })(request);
    return request.stream ? { text: "Done.", toolCalls: toolCalls.splice(0) } : undefined;
  });
  const { usage, model } = await t.say(chat, "Delegate");
  const rest = costOf({ ...usage, inputTokens: usage.inputTokens - 50_000 }, onSonnet);
  expect([model, usage.estimatedCostUsd]).toEqual([sonnet, usd(rest + 0.005)]);
  expect((await t.get("/api/stats")).byCacheMiss.map(({ key }) => key)).toEqual(["other_model"]);
});

test("on a subscription too, a budget sees each reply of a subagent", async () => {
  const prices = { input: 100, cacheRead: 100, cacheWrite: 100, cacheWrite1h: 100, output: 0 };
  const free = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  const models = { [haiku]: { prices }, [claude]: { prices: free } };
  const t = await install({ env: withoutKey, server: "none", config: { models } });
  signIn(t);
  await t.start();
  const input = {
    description: "Count",
    prompt: "Count the sheep",
    model: "haiku",
    run_in_background: false,
  };
  t.api.next({ toolCalls: [{ name: "Agent", input }] });
  const spent = [0];
  const chat = await t.chat();
  t.api.use(async ({ prompt, cache }) => {
    if (prompt !== input.prompt || spent.length > 8) return "Done.";
    spent.push(spent.at(-1) + ((cache.readBytes + cache.uncachedBytes) / 4) * 1e-4);
    if (spent.length === 2) await t.patch("/api/budget", { turnUsd: spent[1] * 2.6 });
    return bash("true");
  });
  const { status, usage, payer } = await t.say(chat, "Delegate");
  expect([payer.kind, status, spent.length - 1]).toEqual(["plan", "stopped", 3]);
  expect(usage.estimatedCostUsd / spent[3]).toBeCloseTo(1, 1);
});

test("a summary that uses up a budget bars the request that it made room for", async () => {
  const prices = { input: 0, cacheRead: 0, cacheWrite: 0, output: 10_000 };
  const t = await install({ config: { defaultModel: other, models: { [other]: { prices, contextTokens: 20_000 } } } });
  const chat = await t.chat();
  await t.patch("/api/budget", { turnUsd: 1 });
  t.api.use(({ tools }) => (tools.length === 0 ? "word".repeat(200) : "Fine."));
  let turn = await t.say(chat, "Hello");
  for (let sent = 0; sent < 8 && turn.status === "done"; sent++) turn = await t.say(chat, "Filler. ".repeat(2000));
  expect([turn.status, t.lastRequest.tools]).toEqual(["stopped", []]);
  expect((await t.messages(chat)).map(({ role }) => role)).toContain("summary");
});

test("an imported chat is priced request by request", async () => {
  const t = await install();
  const session = claudeSession();
  session.user("Go");
  for (const [model, usage] of [
    ["claude-sonnet-4-5-20250929", forHour(100_000)],
    ["us.anthropic.claude-haiku-5-5", { input_tokens: 60_000, server_tool_use: { web_search_requests: 2 } }],
    ["claude-haiku-5-5", { input_tokens: 60_000, cache_read_input_tokens: 60_000, output_tokens: 1000 }],
  ])
    session.assistant("Fine.", { model, usage });
  await importChat(t, session);
  expect((await t.get("/api/stats")).total.estimatedCostUsd).toEqual(usd(0.6 + 0.026 + 0.0355));
});
