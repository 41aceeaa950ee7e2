import { expect, onTestFinished, test } from "vitest";
import { startScriptedApi } from "../../src/testing/index.ts";
import { installWithChatgpt } from "../harness/chatgpt.ts";
import { signIn, withoutKey } from "../harness/claude-login.ts";
import { install } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";

const env = { OPENAI_API_KEY: "dummy-key-openai", GEMINI_API_KEY: "dummy-key-gemini" };
const compatible = (url, more) => ({ kind: "openai-compatible", baseUrl: `${url}/v1`, ...more });

async function modelsOf(t, provider) {
  const { items } = await t.get("/api/models");
  return Object.fromEntries(items.filter((it) => it.provider === provider).map((it) => [it.name, it]));
}
const refresh = async (t) => (await t.post("/api/models/refresh")).items;

test("the vendors are asked for their models, each with its own key, and config.json has the last word", async () => {
  const filler = (prefix) => Array.from({ length: 120 }, (_, n) => ({ id: `${prefix}-${n}` }));
  const notForChat = [
    "text-embedding-3-small",
    "whisper-1",
    "gpt-4o-mini-tts",
    "gpt-image-2",
    "omni-moderation-latest",
  ];
  const models = {
    claude: [
      ...filler("claude-old"),
      { id: "claude-sonnet-7", contextTokens: 2_000_000 },
      { id: "claude-haiku-4-5-20251001", retiresOn: "2099-02-01" },
    ],
    gemini: [
      ...filler("gemma"),
      { id: "gemini-5", contextTokens: 2_097_152, thinking: "always" },
      { id: "gemini-embedding-001", type: "embedding" },
      { id: "gemini-3.1-flash-tts-preview", type: "speech" },
    ],
    list: [{ id: "gpt-7" }, { id: "o3", retiresOn: "2026-12-11" }, ...notForChat.map((id) => ({ id }))],
  };
  const t = await install({
    env,
    api: { models },
    config: (url) => ({
      providers: {
        openai: { kind: "openai", baseUrl: `${url}/v1` },
        google: { kind: "google", baseUrl: `${url}/v1beta` },
      },
      models: { "google/gemini-5": { contextTokens: 5000 } },
    }),
  });
  await expect
    .poll(async () => (await t.get("/api/models")).items.map(({ name }) => name))
    .toEqual(expect.arrayContaining(["claude-sonnet-7", "gemma-119", "gpt-7"]));

  const [claude, google, openai] = await Promise.all(["claude", "google", "openai"].map((name) => modelsOf(t, name)));
  expect(claude["claude-sonnet-7"]).toMatchObject({ contextTokens: 2_000_000, vision: true });
  expect(claude["claude-haiku-4-5"]).toMatchObject({ retiresOn: "2099-02-01", prices: { input: 1 } });
  expect([claude["claude-haiku-4-5"].retirement, claude["claude-haiku-4-5-20251001"]]).toEqual([undefined, undefined]);
  expect(google["gemini-5"]).toMatchObject({ contextTokens: 5000, vision: true });
  expect(google["gemma-119"]).toMatchObject({ thinkingLevels: [] });
  expect(Object.keys(google).filter((name) => /embedding|tts/.test(name))).toEqual([]);
  expect(Object.keys(openai).filter((name) => notForChat.includes(name))).toEqual([]);
  expect(openai.o3.retirement).toEqual({
    detail: "openai/o3 was retired on 2026-12-11.",
    successor: "openai/gpt-6.2-sol",
  });
  expect(new Set(t.api.models.requests.map(({ path, apiKey }) => `${path} ${apiKey}`))).toEqual(
    new Set(["/v1/models dummy-key-default", "/v1/models dummy-key-openai", "/v1beta/models dummy-key-gemini"]),
  );
  expect((await t.say(await t.chat(undefined, { model: "openai/gpt-7" }), "Hello")).status).toBe("done");
});

test("each kind of compatible server gives its windows, vision and prices, though its entry does not name it", async () => {
  const t = await install();
  const seeing = {
    id: "seeing",
    contextTokens: 131_072,
    vision: true,
    prices: { input: 3, output: 15, cacheRead: 0.3 },
  };
  const list = [seeing, { id: "nomic-embed", type: "embedding" }];
  const cases = [
    ["openrouter", { contextTokens: 131_072, vision: true, prices: { ...seeing.prices, cacheWrite: 3 } }],
    ["vllm", { contextTokens: 131_072, vision: false, prices: null }],
    ["openai", { contextTokens: 128_000, vision: false, prices: null }],
    ["ollama", { contextTokens: 8192, vision: true }],
    ["lmstudio", { contextTokens: 8192, vision: true }],
    ["llamacpp", { contextTokens: 8192, vision: true }],
  ];
  for (const [server, facts] of cases) {
    Object.assign(t.api.models, { server, list, window: 8192, loaded: { seeing: 8192 } });
    await t.post("/api/providers", { name: `my-${server}`, baseUrl: `${t.api.url}/v1` });
    expect([server, Object.values(await modelsOf(t, `my-${server}`))]).toMatchObject([server, [facts]]);
  }

  // Together AI gives a bare array.
  const bare = [
    { id: "painter", type: "image" },
    { id: "talker", type: "chat", context_length: 8192 },
  ];
  t.api.models.fault = { status: 200, body: JSON.stringify(bare) };
  await t.post("/api/providers", { name: "bare", baseUrl: `${t.api.url}/v1` });
  expect(Object.values(await modelsOf(t, "bare"))).toMatchObject([{ name: "talker", contextTokens: 8192 }]);
});

test("the last good list outlasts a restart and any bad answer, and a model that leaves it can still be used", async () => {
  const elsewhere = await startScriptedApi();
  const list = [{ id: "acme/coder-1" }, { id: "zeta/chat" }, { id: "acme/coder-2" }];
  const t = await install({
    env: { MINE: "dummy-key-of-mine" },
    api: { models: { server: "vllm", list } },
    config: (url) => ({
      providers: { mine: compatible(url, { apiKeyEnv: "MINE" }) },
      defaultModel: "mine/acme/coder-1",
    }),
  });
  await refresh(t);
  const good = await modelsOf(t, "mine");
  expect(Object.keys(good)).toEqual(list.map(({ id }) => id));

  const faults = [
    { status: 500, body: "Wrong key dummy-key-of-mine" },
    { status: 200, body: "<html>Sign in to the Wi-Fi</html>" },
    { status: 200, body: '{"data":"none"}' },
    { status: 200, body: '{"data":[]}' },
    { status: 200, body: '{"data":[null,{"id":7},{"id":"\\u001b[2J"}]}' },
    { status: 307, body: "", headers: { location: `${elsewhere.url}/v1/models` } },
  ];
  for (const fault of faults) {
    t.api.models.fault = fault;
    expect(JSON.stringify(await refresh(t))).not.toContain("dummy-key");
    expect(await modelsOf(t, "mine")).toEqual(good);
  }
  expect(elsewhere.models.requests).toEqual([]);
  await elsewhere.close();

  t.api.models.fault = "stall";
  await t.restart();
  expect(await modelsOf(t, "mine")).toEqual(good);

  Object.assign(t.api.models, { fault: undefined, list: list.slice(1) });
  await refresh(t);
  expect((await modelsOf(t, "mine"))["acme/coder-1"].retirement).toEqual({
    detail: "mine/acme/coder-1 is no longer listed by its provider.",
    successor: "mine/acme/coder-2",
  });
  expect((await t.say(await t.chat(), "Hello")).status).toBe("done");
  const typo = await t.request("POST", "/api/projects", { path: t.folder(), model: "mine/acme/codr" });
  expect(typo.status).toBe(400);
});

test("with no server, the CLI asks for the lists, and shows the well-known few of several hundred models", async () => {
  const list = [...Array.from({ length: 400 }, (_, n) => ({ id: `lab/m${n}` })), { id: "anthropic/claude-sonnet-5.6" }];
  const t = await install({
    server: "none",
    api: { models: { server: "openrouter", list } },
    config: (url) => ({ providers: { router: compatible(url, { server: "openrouter" }) } }),
  });
  const { stdout } = await t.cli(["models"]);
  const shown = stdout.match(/^router\/\S+/gm);
  expect([shown.length, shown[0]]).toEqual([20, "router/anthropic/claude-sonnet-5.6"]);
  expect(stdout).toContain("router has 381 more");
  t.api.models.fault = { status: 503, body: "Down" };
  const found = await t.cli(["models", "--refresh", "M399"]);
  expect(found.stdout.match(/^router\/\S+/gm)).toEqual(["router/lab/m399"]);
  expect(found.stderr).toContain("Provider 'router' gave no list of models");
});

test("on a login, the binaries are asked for their models", async () => {
  const t = await installWithChatgpt({ env: withoutKey });
  signIn(t);
  expect(await modelsOf(t, "codex")).not.toHaveProperty(["gpt-6.2-astra"]);
  expect(await refresh(t)).toEqual([]);
  const codex = await modelsOf(t, "codex");
  expect(codex["gpt-6.2-astra"]).toMatchObject({ contextTokens: 272_000, vision: true });
  expect(codex).not.toHaveProperty(["codex-auto-review"]);
  const stored = await runSql(t, 'select models from "modelLists"');
  expect(stored.map(({ models }) => models).join()).toContain('"name":"claude-opus-5-6"');
  expect(Object.keys(await modelsOf(t, "claude")).filter((name) => !/^claude-[\w-]+$/.test(name))).toEqual([]);
  expect([t.api.requests, t.api.models.requests]).toEqual([[], []]);
});

test("a key goes to the gateway of the user's settings, and no other machine is asked where that is forbidden", async () => {
  const gateway = await startScriptedApi({ models: { claude: [{ id: "claude-of-the-gateway" }] } });
  onTestFinished(gateway.close);
  const t = await install({ server: "none" });
  t.folder({ "settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: gateway.url } }) }, "home/.claude");
  // This address leads to the scripted API too, but it is not spelt as one of this machine.
  t.configure((url) => ({ providers: { far: compatible(url.replace("127.0.0.1", "[::ffff:127.0.0.1]")) } }));
  await t.start("inside");
  await t.post("/api/models/refresh?automatic=true");
  expect(await modelsOf(t, "claude")).toHaveProperty(["claude-of-the-gateway"]);
  expect(t.api.models.requests).toEqual([]);
});
