import { expect, test } from "vitest";
import { bash, install } from "../harness/index.ts";

/** The entry is one of the last release, which does not say what its server is. */
function installWith(models, config = {}) {
  return install({
    api: { models: { list: [{ id: "qwen3:latest", contextTokens: 262_144 }], ...models } },
    config: (url) => ({
      providers: { local: { kind: "openai-compatible", baseUrl: `${url}/v1`, models: ["qwen3"] } },
      defaultModel: "local/qwen3",
      ...config,
    }),
  });
}

const cut = (t) => t.api.requests.filter(({ isCut }) => isCut);
const windowShown = async (t) =>
  (await t.get("/api/models")).items.find(({ id }) => id === "local/qwen3").contextTokens;

test("the scripted Ollama drops the oldest messages without a word", async () => {
  const t = await installWith({ server: "ollama" });
  const messages = ["first", "x ".repeat(9000), "last"].map((content) => ({ role: "user", content }));
  const body = JSON.stringify({ model: "qwen3", messages: [{ role: "system", content: "Rules" }, ...messages] });
  const { status } = await fetch(`${t.api.url}/v1/chat/completions`, { method: "POST", body });
  expect({ ...t.lastRequest, status }).toMatchObject({ status: 200, isCut: true, system: "Rules", text: "last" });
});

test.each([
  ["ollama", "word ", { window: 4096 }, 4096],
  // The owner's figure is too high, and another client has loaded the model with more than our requests will get.
  ["ollama", "語", { window: 8192, loaded: { "qwen3:latest": 65_536 } }, 8192, { contextTokens: 32_000 }],
  ["lmstudio", "word ", { window: 6000 }, 6000],
  ["llamacpp", "word ", { window: 6000 }, 6000],
])(
  "on %s, a chat of %j that outgrows its window is summarised, never cut",
  async (server, word, models, window, own) => {
    const t = await installWith({ server, ...models }, own && { models: { "local/qwen3": own } });
    if (server === "lmstudio") t.api.models.list = [{ id: "qwen3" }];
    t.api.use(({ tools, text }) => (tools.length > 0 ? "Noted." : `Summary: ${text.match(/fact-\d/g)?.join(" ")}`));
    const chat = await t.chat();
    const filler = word.repeat(window / 2 / Buffer.byteLength(word));
    for (let n = 0; n < 7; n++) expect(await t.say(chat, `fact-${n} ${filler}`)).toMatchObject({ status: "done" });

    expect([cut(t), t.refusals(), await windowShown(t)]).toEqual([[], [], window]);
    expect(new Set(t.lastRequest.text.match(/fact-\d/g)).size).toBe(7);
    expect((await t.messages(chat)).some(({ role }) => role === "summary")).toBe(true);
  },
);

test("what cannot fit is not sent, and works once the window is raised", async () => {
  const t = await installWith({ server: "ollama" });
  const chat = await t.chat();
  const prompt = `Start ${"word ".repeat(5000)}`;
  const { status, error } = await t.say(chat, prompt);
  expect([status, t.api.requests]).toEqual(["failed", []]);
  expect(error.detail).toMatch(/window of 4,096 tokens.*instructions and tools take about [\d,]+, and the messages/);
  expect(error.remedy).toContain("OLLAMA_CONTEXT_LENGTH");

  t.api.models.window = 64_000;
  expect((await t.say(chat, "Go on")).status).toBe("done");
  expect(t.lastRequest.text).toContain(prompt.trim());
  expect(await windowShown(t)).toBe(64_000);
  // A reply that ran past the window would make Ollama drop history too.
  expect(t.lastRequest.body.max_tokens).toBeLessThan(64_000 - t.lastRequest.bytes / 4);

  t.api.models.window = 4096;
  expect((await t.say(chat, "/compact")).status).toBe("done");
  t.api.next(bash("seq 100000 103000"));
  expect((await t.say(chat, "Count")).error.remedy).toContain("OLLAMA_CONTEXT_LENGTH");
  expect(cut(t)).toEqual([]);
});

test("a model that Ollama lacks is named as the cause", async () => {
  const t = await installWith({ server: "ollama", list: [] });
  expect((await t.say(await t.chat(), "Hello")).error.detail).toContain("model 'qwen3' not found");
});

test("the CLI takes an Ollama model's name without its tag", async () => {
  const providers = (url) => ({ local: { kind: "openai-compatible", server: "ollama", baseUrl: `${url}/v1` } });
  const models = { server: "ollama", list: [{ id: "qwen3:latest" }] };
  const t = await install({ api: { models }, config: (url) => ({ providers: providers(url) }) });
  await t.post("/api/models/refresh");
  const { code } = await t.cli(["send", "--scratch", "--model", "local/qwen3", "Hello"]);
  expect([code, t.lastRequest?.model]).toEqual([0, "qwen3"]);
});
