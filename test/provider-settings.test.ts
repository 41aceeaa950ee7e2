import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startScriptedApi } from "../src/testing/index.ts";
import { cluster } from "./cluster/steps.ts";
import { codexKey, installWithCodex } from "./harness/codex.ts";
import { bash, how, install, other } from "./harness/index.ts";
import { hasPostgres } from "./harness/postgres.ts";
import { runSql } from "./harness/sql.ts";

const [first, second] = ["sk-dummy-h7c2m9x4q1z8b5n3", "sk-dummy-w6t0r3k8v2j5d9f4"];
const mine = "mine/scripted";
const filler = "Some filler. ".repeat(1000);

const provider = (t, more) => ({ name: "mine", baseUrl: t.api.url, models: ["scripted"], ...more });
const refusal = async (t, ...request) => (await t.request(...request)).body;

function filesWith(folder, text) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(text));
}

test("a provider is used as soon as it is added, and its keys stay redacted after it is gone", async () => {
  const t = await install({ env: { MY_OWN_NAME: first }, config: { defaultModel: other } });
  const chat = await t.chat();
  await t.say(chat, `Keep ${first} and ${second}`);
  const pasted = provider(t, { baseUrl: `${t.api.url}/`, apiKey: ` "Bearer ${first}"\n` });
  expect(await t.post("/api/providers", pasted, { "idempotency-key": "one" })).toMatchObject({
    baseUrl: `${t.api.url}/v1`,
    source: "settings",
    keySource: "Settings",
  });
  await t.patch(`/api/chats/${chat.id}`, { model: mine });
  t.api.next(bash("echo in=$MY_OWN_NAME."), "Done.");
  await t.say(chat, "Look");
  expect(t.lastRequest).toMatchObject({ apiKey: first, toolResults: [{ text: expect.stringContaining("in=.") }] });

  await t.patch("/api/providers/mine", { apiKey: second });
  await t.say(chat, "Again");
  expect([t.lastRequest.apiKey, t.lastRequest.text.includes(first)]).toEqual([second, false]);

  await t.delete("/api/providers/mine");
  await t.restart();
  expect(await refusal(t, "POST", `/api/chats/${chat.id}/turns`, { text: "Hello" })).toMatchObject({
    detail: "Provider 'mine' was removed.",
  });
  expect(await t.say(chat, "Go on", { model: other })).toMatchObject({ status: "done" });
  expect(t.lastRequest.text).toContain("Keep [key] and [key]");
  const paths = ["providers", "status", "search?q=keep", `chats/${chat.id}/export?format=json`];
  const shown = await Promise.all(paths.map((path) => t.get(`/api/${path}`)));
  const keyed = await runSql(t, 'select * from "keyedRequests"');
  expect(JSON.stringify([shown, keyed, t.logs])).not.toContain("sk-dummy");
  expect(JSON.stringify(shown)).toContain("Keep [key] and [key]");
});

test("a key goes to no other address unless it is given again, and Settings come before config.json", async () => {
  const elsewhere = await startScriptedApi();
  onTestFinished(elsewhere.close);
  const t = await install({
    env: { MINE: first, OPENAI_API_KEY: "sk-dummy-of-the-environment" },
    config: (url) => ({
      defaultModel: mine,
      providers: { mine: { kind: "openai-compatible", baseUrl: `${url}/v1`, apiKeyEnv: "MINE", models: ["scripted"] } },
    }),
  });
  const config = readFileSync(join(t.dataFolder, "config.json"), "utf8");
  const keyOfTest = async (api, name = "mine") => {
    await t.post(`/api/providers/${name}/test`);
    return api.requests.pop().apiKey;
  };
  const move = { baseUrl: elsewhere.url };
  const needsKey = { status: 400, fields: [{ path: "apiKey" }] };
  expect(await refusal(t, "PATCH", "/api/providers/mine", move)).toMatchObject(needsKey);
  expect(await refusal(t, "DELETE", "/api/providers/mine")).toMatchObject({
    detail: expect.stringContaining("config.json"),
  });
  await t.patch("/api/providers/mine", { baseUrl: t.api.url, dialect: "groq" });
  expect(await keyOfTest(t.api)).toBe(first);

  expect(await t.patch("/api/providers/mine", { apiKey: second })).toMatchObject({ overrides: "config" });
  expect(await refusal(t, "PATCH", "/api/providers/mine", move)).toMatchObject(needsKey);
  expect(await keyOfTest(t.api)).toBe(second);
  await t.patch("/api/providers/mine", { ...move, apiKey: null });
  expect(await keyOfTest(elsewhere)).toBeFalsy();
  await t.post("/api/providers", { name: "gateway", kind: "openai", ...move });
  await t.post("/api/providers/gateway/test");
  expect(JSON.stringify(elsewhere.requests)).not.toContain("sk-dummy");

  await t.delete("/api/providers/mine");
  expect((await t.get("/api/providers")).items[0]).toMatchObject({ source: "config", keySource: "MINE" });
  expect([await keyOfTest(t.api), readFileSync(join(t.dataFolder, "config.json"), "utf8")]).toEqual([first, config]);
});

test("a test gives the provider's words with a remedy, and only the owner gets near any of this", async () => {
  const t = await install();
  await t.post("/api/providers", provider(t, { apiKey: first }));
  t.api.next({ error: { status: 401, message: `Incorrect API key provided: ${first}` } });
  expect((await t.post("/api/providers/mine/test")).problem).toEqual({
    detail: "Provider 'mine' failed the test: 401 Incorrect API key provided: [key].",
    remedy: expect.stringContaining("Copy the key again"),
  });
  expect([await t.post("/api/providers/mine/test"), t.api.requests.length]).toEqual([
    { model: mine, problem: null },
    2,
  ]);
  expect(await refusal(t, "POST", "/api/providers", provider(t))).toMatchObject({ fields: [{ path: "name" }] });

  const stopped = await startScriptedApi();
  await stopped.close();
  await t.post("/api/providers", { name: "ollama", baseUrl: stopped.url });
  expect((await t.post("/api/providers/ollama/test")).problem).toEqual({
    detail: expect.stringContaining("ECONNREFUSED"),
    remedy: expect.stringContaining("that its server runs"),
  });

  const authorization = `Bearer ${(await t.post("/api/tokens", { name: "Script" })).secret}`;
  const requests = [
    ["GET", "/api/providers"],
    ["POST", "/api/providers", provider(t, { name: "theirs" })],
    ["POST", "/api/accounts", { name: "theirs", apiKey: second }],
    ...["/api/providers/mine", "/api/accounts/default"].flatMap((path) => [
      ["PATCH", path, { apiKey: second }],
      ["POST", `${path}/test`, {}],
      ["DELETE", path],
    ]),
  ];
  for (const [method, path, body] of requests)
    expect((await t.request(method, path, body, { authorization })).status, `${method} ${path}`).toBe(403);
});

test("a Claude agent ends its turn on the old key, and takes the new one at its next with the same history", async () => {
  const t = await install();
  const project = await t.project();
  const chat = await t.chat(project);
  t.api.next(bash("echo $$ > pid; until [ -e go ]; do sleep 0.05; done; cat go"), "Done.");
  const running = await t.send(chat, filler);
  await t.pidIn(project);
  await t.patch("/api/accounts/default", { apiKey: first });
  await t.post("/api/providers", provider(t, { apiKey: second }));
  writeFileSync(join(project.path, "go"), second);
  expect(await t.ended(running)).toMatchObject({ status: "done" });
  const before = t.lastRequest;
  expect(before).toMatchObject({
    apiKey: "dummy-key-default",
    toolResults: [{ text: expect.stringMatching(/^\[key]/) }],
  });

  expect(how(await t.say(chat, `Is it ${second}?`))).toBe("done reattach/options_changed");
  expect(t.lastRequest).toMatchObject({ apiKey: first, prompt: "Is it [key]?", system: before.system });
  expect(t.lastRequest.text.startsWith(before.text)).toBe(true);
  await t.post("/api/accounts", { name: "spare", apiKey: "sk-dummy-of-the-spare-account" });
  expect(how(await t.say(chat, "Still there?"))).toBe("done delta/prefix_matched");

  t.api.use(({ apiKey }) => (apiKey === first ? { error: { status: 401 } } : undefined));
  expect((await t.say(chat, "Refused")).continuity.account).toBe("spare");
  expect((await t.get("/api/accounts")).items[0]).toMatchObject({ state: "blocked", source: "Settings" });
  expect(await t.patch("/api/accounts/default", { apiKey: "sk-dummy-the-third-of-them" })).toMatchObject({
    state: "ready",
  });
  await t.patch(`/api/chats/${chat.id}`, { account: "spare" });
  await t.delete("/api/accounts/spare");
  expect(how(await t.say(chat, "And now?"))).toBe("done reattach/account_changed");
  expect(await t.post("/api/accounts/default/test")).toEqual({
    model: expect.stringContaining("haiku"),
    problem: null,
  });
});

test("a Codex agent takes a new key at its next turn", async () => {
  const t = await installWithCodex();
  const chat = await t.chat();
  await t.say(chat, "Hello");
  await t.patch("/api/providers/codex", { apiKey: first });
  expect(how(await t.say(chat, "Again"))).toBe("done reattach/options_changed");
  expect(t.api.requests.map(({ apiKey }) => apiKey)).toEqual([codexKey, first]);
});

test("a turn with a budget outlasts the removal of its provider, and so does a default model's start", async () => {
  const t = await install();
  await t.post("/api/providers", provider(t));
  t.configure({ defaultModel: mine });
  await t.restart();
  await t.patch("/api/budget", { dayUsd: 5 });
  const project = await t.project();
  t.api.next(bash("echo $$ > pid; until [ -e go ]; do sleep 0.05; done"), bash("true"), "Done.");
  const running = await t.send(await t.chat(project), "Work");
  await t.pidIn(project);
  await t.delete("/api/providers/mine");
  writeFileSync(join(project.path, "go"), "");
  expect(await t.ended(running)).toMatchObject({ status: "done", reply: "Done." });
  await t.restart();
  expect((await t.get("/api/status")).defaultModel).toMatch(/^claude\//);
});

test("the CLI takes a key on stdin with no server, and no backup holds or revives one", async () => {
  const t = await install({ server: "none", database: "sqlite", env: { ANTHROPIC_API_KEY: undefined } });
  const short = "tiny-9f3k2";
  const added = await t.cli(["providers", "add", "mine", "--url", t.api.url, "-m", "scripted"], {
    input: `${short}\r\n`,
  });
  expect(added).toMatchObject({ code: 0, stdout: expect.stringMatching(/mine +1 +Settings/) });
  await t.start("inside");
  await t.cli(["accounts", "add", "work"], { input: Buffer.from(`\ufeff${first}\r\n`, "utf16le") });
  await t.stop();
  expect((await t.cli(["doctor", "--port", "0"])).stdout).toMatch(/claude.*mine/);
  const backup = join(t.root, "backup");
  await t.cli(["backup", backup]);
  expect([filesWith(backup, short), filesWith(backup, first)]).toEqual([[], []]);

  await t.start("inside");
  await t.cli(["providers", "key", "mine"], { input: second });
  await t.stop();
  await t.cli(["restore", backup, "--yes"]);
  await t.start("inside");
  expect(await t.cli(["providers", "test", "mine"])).toMatchObject({ code: 0, stdout: `${mine} answered.\n` });
  expect([t.lastRequest.apiKey, filesWith(join(t.dataFolder, "backups"), second)]).toEqual([second, []]);

  await t.stop();
  rmSync(t.dataFolder, { recursive: true });
  await t.cli(["restore", backup, "--yes"]);
  await t.start("inside");
  expect((await t.get("/api/providers")).items[1]).toMatchObject({ name: "mine", keySource: null });
});

test.skipIf(!hasPostgres)("every server has a provider, and redacts its key, as soon as one has saved it", async () => {
  const { nodes, api } = await cluster({ servers: 2, config: { cluster: { leaseSeconds: 3600 } } });
  const [a, b] = nodes;
  await a.post("/api/providers", provider(a, { apiKey: first }));
  await expect.poll(() => b.library.redact(first)).toBe("[key]");
  expect(await b.say(await b.chat(), "Hello", { model: mine })).toMatchObject({ status: "done" });
  expect(api.requests.at(-1).apiKey).toBe(first);
});
