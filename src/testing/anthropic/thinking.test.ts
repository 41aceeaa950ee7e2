import { afterEach, beforeEach, expect, test } from "vitest";
import { type ScriptedApi, startScriptedApi } from "../index.ts";
import { assistant, MARK, postMessages, text, user, verdict } from "../wire.fixture.ts";

let api: ScriptedApi;
beforeEach(async () => {
  api = await startScriptedApi({ script: ({ prompt }) => ({ thinking: `about ${prompt}`, text: "ok" }) });
});
afterEach(() => api.close());

const BOUND = "claude-opus-5-5";
const REBOUND = "bound to a different conversation";
const tools = [{ name: "a", description: "first" }, { name: "b" }];

/** Thinking blocks of successive turns; `undefined` stands for a turn whose thinking was dropped. */
type Thoughts = (object | undefined)[];

function chat(
  model: string,
  thoughts: Thoughts,
): { model: string; system: string; tools: object[]; messages: object[] } {
  const messages = thoughts.flatMap((thought, turn) => [
    user(text(`prompt ${turn}`)),
    assistant(...(thought ? [thought] : []), text("ok")),
  ]);
  return { model, system: "rules", tools, messages: [...messages, user(text(`prompt ${thoughts.length}`))] };
}

async function think(model: string, turns: number, thoughts: Thoughts = []): Promise<Thoughts> {
  if (turns === 0) return thoughts;
  const { content } = (await (await postMessages(api, chat(model, thoughts))).json()) as { content: object[] };
  return think(model, turns - 1, [...thoughts, content[0]]);
}

const send = (body: object, headers?: Record<string, string>): Promise<string> =>
  verdict(postMessages(api, body, headers));

test("a signature outlives the server that made it", async () => {
  const thoughts = await think(BOUND, 2);
  await api.close();
  api = await startScriptedApi();
  expect(await send(chat(BOUND, thoughts))).toBe("accepted");
});

test.each([
  [{ signature: undefined }, "signature: Field required"],
  [{ signature: "" }, "Invalid `signature`"],
  [{ signature: "Zm9yZ2Vk" }, "Invalid `signature`"],
  [{ thinking: "edited" }, "cannot be modified"],
  [{ type: "redacted_thinking", data: "Zm9yZ2Vk" }, "Invalid `data`"],
])("thinking changed by %o is refused in any turn", async (change, message) => {
  const [first, second] = await think("claude-sonnet-4-5", 2);
  expect(await send(chat("claude-sonnet-4-5", [{ ...first, ...change }, second]))).toContain(message);
});

test("two responses with thinking may not be merged", async () => {
  const [first, second] = await think("claude-sonnet-4-5", 2);
  const messages = [user(text("hi")), assistant(first, text("ok")), assistant(second, text("ok")), user(text("hi"))];
  expect(await send({ messages })).toContain("cannot be modified");
});

test.each([
  ["claude-sonnet-4-5", "accepted"],
  ["claude-opus-5", "accepted"],
  ["claude-fable-5", "accepted"],
  ["claude-fable-5-1", REBOUND],
  ["claude-sonnet-5-5", REBOUND],
  ["claude-haiku-5-5", REBOUND],
  ["claude-opus-6", REBOUND],
])("a changed system prompt on %s: %s", async (model, expected) => {
  expect(await send({ ...chat(model, await think(model, 1)), system: "other rules" })).toContain(expected);
});

test("changed tools or earlier messages break bound thinking", async () => {
  const body = chat(BOUND, await think(BOUND, 1));
  expect(await send({ ...body, tools: tools.slice(1) })).toContain(REBOUND);
  expect(await send({ ...body, messages: body.messages.with(0, user(text("edited"))) })).toContain(REBOUND);
});

test("marks, key order, tool order and deferred tools do not break bound thinking", async () => {
  const body = chat(BOUND, await think(BOUND, 1));
  const reordered = [{ name: "b" }, { description: "first", name: "a", ...MARK }, { name: "c", defer_loading: true }];
  const messages = body.messages.with(0, user({ text: "prompt 0", type: "text", ...MARK }));
  expect(await send({ ...body, tools: reordered, messages })).toBe("accepted");
});

test("bound thinking may go from either end but not from the middle", async () => {
  const [a, b, c] = await think(BOUND, 3);
  expect(await send(chat(BOUND, [undefined, b, c]))).toBe("accepted");
  expect(await send(chat(BOUND, [a, b, undefined]))).toBe("accepted");
  expect(await send(chat(BOUND, [a, undefined, c]))).toContain(REBOUND);
});

test("thinking that was dropped must stay dropped", async () => {
  const [a] = await think(BOUND, 1);
  const [, b] = await think(BOUND, 1, [undefined]);
  expect(await send(chat(BOUND, [a, b]))).toContain(REBOUND);
});

test("drop_block turns the refusal into a drop, given its beta", async () => {
  const thinking = { type: "adaptive", block_binding: { prefix_mismatch_behavior: "drop_block" } };
  const body = { ...chat(BOUND, await think(BOUND, 1)), system: "other rules", thinking };
  expect(await send(body, { "anthropic-beta": "thinking-binding-controls-2026-08-01" })).toBe("accepted");
  expect(await send(body)).toContain("Extra inputs are not permitted");
});

test("thinking of another model, or of another account on Sonnet 5.5, is dropped without an error", async () => {
  const body = { ...chat("claude-sonnet-5-5", await think("claude-sonnet-5-5", 1)), system: "other rules" };
  expect(await send({ ...body, model: BOUND })).toBe("accepted");
  expect(await send(body, { "x-api-key": "another" })).toBe("accepted");
});
