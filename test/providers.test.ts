import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, claude, how, install, other, timesSent } from "./harness/index.ts";

const env = { OPENAI_API_KEY: "dummy-key-openai", GEMINI_API_KEY: "dummy-key-gemini" };
const config = (url) => ({
  providers: {
    openai: { kind: "openai", baseUrl: `${url}/v1` },
    google: { kind: "google", baseUrl: `${url}/v1beta` },
    other: { kind: "openai-compatible", baseUrl: `${url}/v1`, models: ["scripted", "vendor/named"] },
  },
});
const tour = [claude, "openai/gpt-5", "google/gemini-2.5-pro", "other/vendor/named"];

test("one chat tours every provider twice: each sees all the tool calls, and keeps its own prefix", async () => {
  const t = await install({ env, config });
  const project = await t.project({ path: t.folder({ "CLAUDE.md": "Prefer tabs." }), instructions: "Be brief." });
  const chat = await t.chat(project);
  for (const [index, model] of [...tour, ...tour].entries()) {
    t.api.next({ thinking: "Hm.", ...bash(`echo step-${index} | tee -a steps`) }, "Noted.");
    const turn = await t.say(chat, `Step ${index}. ${index === 0 ? "Filler. ".repeat(2000) : ""}`, { model });
    const [request] = t.api.requests.slice(-2);
    const results = request.messages.flatMap(({ blocks }) => blocks).filter(({ type }) => type === "tool_result");
    expect(results.map(({ text }) => text.match(/step-\d/)[0])).toEqual(
      Array.from({ length: index }, (_, step) => `step-${step}`),
    );
    expect(request.system + request.text).toMatch(/Prefer tabs\./);
    expect(request.system).toContain("Be brief.");
    if (index >= tour.length)
      expect([how(turn), request.cache.uncachedBytes < 3000]).toEqual(["done reattach/model_selected", true]);
  }
  expect(readFileSync(join(project.path, "steps"), "utf8").split("\n")).toHaveLength(9);
  expect([...new Set(t.api.requests.map(({ apiKey }) => apiKey))]).toEqual([
    "dummy-key-default",
    ...Object.values(env),
    undefined,
  ]);
  expect(t.refusals()).toEqual([]);
});

test("models are listed once their provider has a key, and a send without one stores nothing", async () => {
  const t = await install({ env: { ANTHROPIC_API_KEY: undefined, GOOGLE_GENERATIVE_AI_API_KEY: "dummy-key-google" } });
  const { items } = await t.get("/api/models");
  expect([...new Set(items.map(({ provider }) => provider))]).toEqual(["other", "google"]);
  const chat = await t.chat();
  const refusal = await t.request("POST", `/api/chats/${chat.id}/turns`, { text: "Hello" });
  expect(refusal).toMatchObject({ status: 409, body: { remedy: expect.stringMatching(/ANTHROPIC_API_KEY.*--demo/) } });
  expect([(await t.get(`/api/chats/${chat.id}/turns`)).items, await t.get(`/api/chats/${chat.id}`)]).toEqual([
    [],
    chat,
  ]);
});

test("a provider that breaks off or sends broken arguments fails the turn by name, keeps what was shown, and the chat goes on anywhere", async () => {
  const t = await install();
  const chat = await t.chat();
  const faults = [
    ["Shown first", Array(3).fill({ breakOff: "drop" }), /broke off/],
    ["Shown second", [{ toolCalls: [{ name: "Bash", rawInput: '{"command":' }] }], /not valid JSON/],
  ];
  for (const [text, replies, cause] of faults) {
    t.api.next(...replies.map((reply) => ({ text, ...reply })));
    const turn = await t.say(chat, "Try", { model: other });
    expect(turn).toMatchObject({
      status: "failed",
      reply: text,
      error: { detail: expect.stringContaining("'other'") },
    });
    expect(turn.error.detail).toMatch(cause);
  }
  for (const model of [claude, other]) {
    expect((await t.say(chat, "Again", { model })).status).toBe("done");
    expect(faults.map(([text]) => timesSent(t.lastRequest, text))).toEqual([1, 1]);
  }
  expect(t.refusals()).toEqual([]);
});

test.each([claude, other])("when the API of %s is down, the turn fails with the provider's name", async (model) => {
  const t = await install({ config: { retry: { maxRetries: 0 } } });
  const chat = await t.chat(undefined, { model });
  await t.api.close();
  const { status, error, continuity } = await t.say(chat, "Anyone?");
  expect([status, continuity.attempts]).toEqual(["failed", 1]);
  expect(error.detail).toMatch(new RegExp(`^Provider '${model.split("/")[0]}'.* could not be reached`));
  expect((await t.messages(chat)).map(({ role }) => role)).toEqual(["user"]);
});

test("when Claude breaks off with no retry left, the text is kept once and the history is not sent again", async () => {
  const t = await install({ config: { retry: { maxRetries: 0 } } });
  const chat = await t.chat();
  t.api.next({ text: "Shown", breakOff: "drop" });
  expect(await t.say(chat, "Try")).toMatchObject({ status: "failed", reply: "Shown" });
  expect(t.api.requests).toHaveLength(1);
  expect(how(await t.say(chat, "Again"))).toBe("done reattach/query_failed");
  expect(timesSent(t.lastRequest, "Shown")).toBe(1);
});
