import { afterEach, beforeEach, expect, test } from "vitest";
import { type ScriptedApi, startScriptedApi } from "./index.ts";
import { assistant, call, HOUR_MARK, MARK, postMessages, result, text, user } from "./wire.fixture.ts";

let api: ScriptedApi;
let minutes: number;
beforeEach(async () => {
  minutes = 0;
  api = await startScriptedApi({ now: () => minutes * 60_000 });
});
afterEach(() => api.close());

/** As a text block this is 5,000 bytes, above the minimum of the default model. */
const LONG = "x".repeat(5000 - JSON.stringify(text("")).length);
const marked = { messages: [user(text(LONG, MARK))] };

async function read(body: object, headers?: Record<string, string>): Promise<number | undefined> {
  await (await postMessages(api, body, headers)).text();
  expect(api.requests.at(-1)?.refusal).toBeUndefined();
  return api.requests.at(-1)?.cache.readBytes;
}

test("usage splits the prompt into read, written and unmarked", async () => {
  await read({ system: [text(LONG, HOUR_MARK)] });
  const blocks = [text(LONG, HOUR_MARK), text(LONG), text(LONG, MARK), text(LONG)];
  const response = await postMessages(api, { system: LONG, messages: [user(...blocks)] });
  expect(await response.json()).toMatchObject({
    usage: {
      cache_read_input_tokens: 1250,
      cache_creation_input_tokens: 3750,
      cache_creation: { ephemeral_1h_input_tokens: 1250, ephemeral_5m_input_tokens: 2500 },
      input_tokens: 1250,
    },
  });
  expect(api.requests[1]?.cache).toEqual({ readBytes: 5000, uncachedBytes: 20_000 });
});

test("without a mark nothing is written or read", async () => {
  const plain = { messages: [user(text(LONG))] };
  expect([await read(plain), await read(marked), await read(plain), await read(marked)]).toEqual([0, 0, 0, 5000]);
});

test("a mark on the request stands for one on its last block", async () => {
  await read({ messages: [user(text(LONG))], ...MARK });
  expect(await read(marked)).toBe(5000);
});

test("the cache belongs to one model and one key", async () => {
  await read(marked);
  expect(await read({ ...marked, model: "claude-opus-5" })).toBe(0);
  expect(await read(marked, { "x-api-key": "another" })).toBe(0);
});

test("a prefix below the model's minimum is not cached", async () => {
  await read({ ...marked, model: "claude-haiku-4-5" });
  expect(await read({ ...marked, model: "claude-haiku-4-5" })).toBe(0);
});

test("a mark looks back 20 positions, its own included", async () => {
  const grown = (blocks: number): object => ({
    messages: [user(text(LONG), ...Array.from({ length: blocks - 1 }, () => text("more")), text("end", MARK))],
  });
  await read(marked);
  expect([await read(grown(20)), await read(grown(19))]).toEqual([0, 5000]);
});

test("a run of calls or of results is one position", async () => {
  const ids = Array.from({ length: 30 }, (_, index) => `id${index}`);
  await read(marked);
  const calls = assistant(...ids.map((id) => call(id)));
  expect(
    await read({ messages: [user(text(LONG)), calls, user(...ids.map((id) => result(id)), text("end", MARK))] }),
  ).toBe(5000);
});

test.each([
  [MARK, 5],
  [HOUR_MARK, 60],
])("an entry marked %j lives %i minutes from its last read", async (mark, life) => {
  const body = { messages: [user(text(LONG, mark))] };
  const reads: unknown[] = [];
  for (const wait of [0, life - 1, life - 1, life]) {
    minutes += wait;
    reads.push(await read(body));
  }
  expect(reads).toEqual([0, 5000, 5000, 0]);
});

test("key order in a tool input matters", async () => {
  const body = (input: object): object => ({
    messages: [user(text(LONG, MARK)), assistant(call("a", { input })), user(result("a", MARK))],
  });
  await read(body({ a: 1, b: 2 }));
  expect(await read(body({ b: 2, a: 1 }))).toBe(5000);
  expect(await read(body({ a: 1, b: 2 }))).toBeGreaterThan(5000);
});

test("string content, a moved mark and a new billing block still match", async () => {
  await read({ ...marked, system: [text("x-anthropic-billing-header: 1")] });
  const messages = [{ role: "user", content: LONG }, assistant(text("ok")), user(text("next", MARK))];
  expect(await read({ system: [text("x-anthropic-billing-header: 2")], messages })).toBe(5000);
});

test.each([
  ["claude-sonnet-4-5", {}, false],
  ["claude-sonnet-4-5", { context_management: { edits: [{ type: "clear_thinking_20251015", keep: "all" }] } }, true],
  ["claude-sonnet-4-6", {}, true],
])("on %s with %j, the last turn's thinking stays cached after a new prompt: %s", async (model, more, isKept) => {
  api.next({ thinking: "Hm.", toolCalls: [{ name: "Bash", id: "a" }] });
  const { content } = (await (await postMessages(api, { model, ...marked })).json()) as { content: object[] };
  const turn = [user(text(LONG)), assistant(...content), user(result("a", MARK))];
  await read({ model, ...more, messages: turn });
  const readBytes = await read({ model, ...more, messages: [...turn, assistant(text("ok")), user(text("On.", MARK))] });
  expect(readBytes !== 5000).toBe(isKept);
});

const TOOL = { name: "a", description: "x".repeat(5000 - 29), ...MARK };

test.each<[object, number]>([
  [{}, 15_000],
  [{ tools: [TOOL, { name: "later", defer_loading: true }] }, 15_000],
  [{ thinking: { type: "enabled", budget_tokens: 1024 } }, 10_000],
  [{ output_config: { effort: "low" } }, 10_000],
  [{ tool_choice: { type: "any" } }, 10_000],
  [{ messages: [user(text(LONG, MARK), { type: "image", source: { type: "url" } })] }, 10_000],
  [{ speed: "fast" }, 5000],
  [{ tools: [{ type: "web_search_20250305", name: "web_search" }, TOOL] }, 5000],
  [{ messages: [user(text(LONG, MARK), { type: "document", citations: { enabled: true } })] }, 5000],
  [{ tools: [{ ...TOOL, name: "b" }] }, 0],
])("change %# keeps only what comes before it", async (change, kept) => {
  const body = { tools: [TOOL], system: [text(LONG, MARK)], ...marked };
  await read(body);
  expect(await read({ ...body, ...change })).toBe(kept);
});

test("a request answered with an error writes nothing", async () => {
  api.next({ error: { status: 529 } });
  await read(marked);
  await (await postMessages(api, { messages: [user(text(LONG, MARK), text(""))] })).text();
  expect(await read(marked)).toBe(0);
});
