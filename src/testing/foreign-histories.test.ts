import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type ScriptedApi, startScriptedApi } from "./index.ts";
import { post, verdict } from "./wire.fixture.ts";

let api: ScriptedApi;
beforeAll(async () => {
  const toolCalls = [
    { name: "a", id: "one" },
    { name: "b", id: "two" },
  ];
  api = await startScriptedApi({ script: () => ({ thinking: "hm", text: "ok", toolCalls }) });
});
afterAll(() => api.close());

const hi = { role: "user", content: "hi" };

describe("OpenAI chat", () => {
  const said = { role: "assistant", content: "ok" };
  const system = { role: "system", content: "rules" };
  const call = (id: string, name = "run"): object => ({
    role: "assistant",
    tool_calls: [{ id, function: { name, arguments: "{}" } }],
  });
  const result = (id: string, content: unknown = "ok"): object => ({ role: "tool", tool_call_id: id, content });
  const [id, longId] = ["abcdefgh9", "x".repeat(41)];

  test.each<[string, string, object[], string]>([
    ["a call with no result", "gpt", [hi, call(id)], "did not have response messages"],
    ["a result with no call", "gpt", [hi, result(id)], "must be a response"],
    ["a message between call and result", "gpt", [hi, call(id), hi, result(id)], "did not have response messages"],
    ["a dot in a name", "gpt", [hi, call(id, "a.b"), result(id)], "does not match pattern"],
    ["a long id", "gpt", [hi, call(longId), result(longId)], "maximum length 40"],
    ["an image in a result", "gpt", [hi, call(id), result(id, [{ type: "image_url" }])], "only allowed for"],
    ["what only others refuse", "gpt", [hi, hi, call("a"), result("a"), hi, system], "accepted"],
    ["a foreign id", "mistral", [hi, call("call_1"), result("call_1")], "length of 9"],
    ["a prompt after a result", "mistral", [hi, call(id), result(id), hi], "after role 'tool'"],
    ["a reply after a result", "mistral", [hi, call(id), result(id), said, hi], "accepted"],
    ["a call with no reasoning", "deepseek", [hi, call(id), result(id)], "Missing `reasoning_content`"],
    ["a call with reasoning", "deepseek", [hi, { ...call(id), reasoning_content: "hm" }, result(id)], "accepted"],
    ["reasoning", "groq", [hi, { ...said, reasoning_content: "hm" }, hi], "is unsupported"],
    ["two prompts in a row", "local", [hi, hi], "must alternate"],
    ["a reply first", "local", [said, hi], "must alternate"],
    ["a late system message", "local", [hi, said, system, hi], "must alternate"],
    ["alternating roles around a tool", "local", [system, hi, call(id), result(id), said, hi], "accepted"],
    ["any system message", "local-gemma", [system, hi], "System role not supported"],
  ])("%s on %s", async (_name, model, messages, expected) => {
    expect(await verdict(post(api, "/v1/chat/completions", { model, messages }))).toContain(expected);
  });

  test("a dot in an offered name", async () => {
    const body = { model: "gpt", messages: [hi], tools: [{ function: { name: "a.b" } }] };
    expect(await verdict(post(api, "/v1/chat/completions", body))).toMatch(/^400 Invalid 'tools\[0]/);
  });
});

describe("OpenAI Responses", () => {
  const call = (call_id: string, name = "run"): object => ({ type: "function_call", call_id, name, arguments: "{}" });
  const result = (call_id: string): object => ({ type: "function_call_output", call_id, output: "ok" });
  const send = (input: unknown[], store = false): Promise<Response> =>
    post(api, "/v1/responses", { model: "gpt-5", input, store });
  const outputOf = async (store: boolean): Promise<{ id: string }[]> =>
    ((await (await send([hi], store)).json()) as { output: { id: string }[] }).output;

  test.each<[string, object[], string]>([
    ["a call with no result", [hi, call("a"), hi], "No tool output found"],
    ["a result with no call", [hi, result("a")], "No tool call found"],
    ["a dot in a name", [hi, call("a", "a.b"), result("a")], "does not match pattern"],
    ["a long id", [hi, call("x".repeat(65)), result("x".repeat(65))], "maximum length 64"],
    [
      "foreign encrypted reasoning",
      [hi, { type: "reasoning", id: "rs_1", encrypted_content: "Zm9v" }],
      "not be verified",
    ],
  ])("%s", async (_name, input, expected) => {
    expect(await verdict(send(input))).toContain(expected);
  });

  test("reasoning and the item after it stay together, or both lose their link", async () => {
    const [reasoning, message] = await outputOf(false);
    expect(await verdict(send([hi, reasoning, message, hi]))).toBe("accepted");
    expect(await verdict(send([hi, reasoning, hi]))).toContain("without its required following item");
    expect(await verdict(send([hi, message, hi]))).toContain("without its required 'reasoning' item");
    expect(await verdict(send([hi, { ...message, id: undefined }, hi]))).toBe("accepted");
  });

  test("bare item ids work only with storage", async () => {
    const references = (await outputOf(true)).slice(0, 2).map(({ id }) => ({ type: "item_reference", id }));
    expect(await verdict(send([hi, ...references, hi], true))).toBe("accepted");
    expect(await verdict(send([hi, ...references, hi], false))).toContain("Items are not persisted");
  });
});

describe("Gemini", () => {
  const user = (...parts: unknown[]): object => ({ role: "user", parts });
  const model = (...parts: unknown[]): object => ({ role: "model", parts });
  const prompt = user({ text: "hi" });
  const unsigned = { functionCall: { name: "a", args: {} } };
  const skipped = { ...unsigned, thoughtSignature: "skip_thought_signature_validator" };
  const result = { functionResponse: { name: "a", response: { output: "ok" } } };
  const send = (contents: object[], name = "gemini-3-pro"): Promise<Response> =>
    post(api, `/v1beta/models/${name}:generateContent`, { contents });

  test.each<[string, object[], string]>([
    ["an unsigned call in this turn", [prompt, model(unsigned), user(result)], "missing a `thought_signature`"],
    ["an unsigned call in an older turn", [prompt, model(unsigned), user(result), prompt], "accepted"],
    ["a skipped signature on the first call", [prompt, model(skipped, unsigned), user(result, result)], "accepted"],
    ["a foreign signature", [prompt, model({ ...unsigned, thoughtSignature: "Zm9v" }), user(result)], "Corrupted"],
    ["a call first", [model(skipped), user(result)], "immediately after a user turn"],
    ["a call after a model turn", [prompt, model({ text: "ok" }), model(skipped), user(result)], "after a user turn"],
    ["a result with no call", [prompt, user(result)], "after a function call turn"],
    ["too few results", [prompt, model(skipped, unsigned), user(result), user(result)], "number of function response"],
  ])("%s", async (_name, contents, expected) => {
    expect(await verdict(send(contents))).toContain(expected);
  });

  test("older models need no signature", async () => {
    expect(await verdict(send([prompt, model(unsigned), user(result)], "gemini-2.5-pro"))).toBe("accepted");
  });

  test("parallel calls may not be interleaved with their results", async () => {
    const { candidates } = (await (await send([prompt])).json()) as { candidates: { content: { parts: object[] } }[] };
    const [first, second] = candidates[0]?.content.parts.slice(-2) ?? [];
    expect(await verdict(send([prompt, model(first, second), user(result, result)]))).toBe("accepted");
    expect(await verdict(send([prompt, model(first), user(result), model(second), user(result), prompt]))).toContain(
      "come together",
    );
  });
});
