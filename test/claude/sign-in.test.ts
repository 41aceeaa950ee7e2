import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loginFolderOf, needsRelay } from "../../src/runtimes/claude/sign-in.ts";
import { claudePlan, signIn, withoutKey } from "../harness/claude-login.ts";
import { bash, claude, how, install, other } from "../harness/index.ts";
import { startHost, user } from "../library/host.ts";
import { filesHolding } from "../projects/repositories.ts";
import { makeCertificate, startGateway } from "./gateway.ts";

const result = (t) => t.lastRequest.toolResults[0].text;
const printEnv = bash("env | grep -e dummy -e SECURESTORAGE");
const expired = { error: { status: 401, message: "OAuth token has expired." } };

test("a user is told how to sign in, and their login then works, expires and heals with no restart", async () => {
  const t = await install({ env: withoutKey });
  const chat = await t.chat();
  expect(await t.request("POST", `/api/chats/${chat.id}/turns`, { text: "Hello" })).toMatchObject({
    status: 409,
    body: { remedy: expect.stringContaining("`claude auth login`") },
  });

  signIn(t);
  t.api.next({ ...printEnv, claudePlan: claudePlan(0.25) });
  const turn = await t.say(chat, "Hello");
  expect([how(turn), t.lastRequest.apiKey]).toEqual(["done bootstrap/new_chat", "dummy-login-token"]);
  expect(turn.payer).toEqual({ kind: "plan", name: "Claude Max" });
  // An empty value gives the keychain's item its usual name, although CLAUDE_CONFIG_DIR is set.
  expect(result(t)).toMatch(/^CLAUDE_SECURESTORAGE_CONFIG_DIR=$/m);
  const [{ limits }] = (await t.get("/api/payers")).items;
  expect(limits.map(({ id, usedShare }) => [id, usedShare])).toEqual([
    ["five_hour", 0.25],
    ["seven_day", 0.1],
  ]);

  t.api.use(({ apiKey }) => (apiKey === "dummy-login-token" ? expired : undefined));
  const { error } = await t.say(chat, "Again");
  expect([error.detail, error.remedy]).toEqual([
    expect.stringContaining("its login has expired"),
    expect.stringContaining("`claude auth login`"),
  ]);
  const state = async () => (await t.get("/api/accounts")).items.map(({ state, blockedBy }) => blockedBy ?? state);
  expect(await state()).toEqual(["login"]);
  signIn(t, { token: "dummy-login-renewed" });
  expect(await state()).toEqual(["ready"]);
  expect([(await t.say(chat, "Again")).status, t.lastRequest.apiKey]).toEqual(["done", "dummy-login-renewed"]);
  expect(filesHolding(t.dataFolder, "dummy-login")).toEqual([]);
});

test("a login in the user's own config folder serves a summary and the terminal, but no sandbox", async () => {
  const t = await install({ env: withoutKey, server: "none", api: { contextTokens: { "claude-sonnet-4-5": 60_000 } } });
  t.env.CLAUDE_CONFIG_DIR = t.folder({ "CLAUDE.md": "own-instructions" });
  signIn(t, { folder: t.env.CLAUDE_CONFIG_DIR });
  await t.start();
  const chat = await t.chat();
  t.api.use(() => "Noted.");
  for (const part of [1, 2, 3, 4]) await t.say(chat, `Part ${part}. ${"Filler. ".repeat(10_000)}`, { model: other });
  t.configure({ models: { [claude]: { contextTokens: 25_000 } } });
  await t.restart();
  expect((await t.say(chat, "Go", { model: claude })).status).toBe("done");
  expect(await t.cli(["resume", chat.id, "--", "--print", "In the terminal"])).toMatchObject({ code: 0 });
  expect([t.lastRequest.prompt, t.lastRequest.text]).toEqual(["In the terminal", expect.stringMatching(/own-instr/)]);
  const sent = t.api.requests.filter(({ format }) => format === "anthropic");
  expect(new Set(sent.map(({ apiKey }) => apiKey))).toEqual(new Set(["dummy-login-token"]));
  expect(sent.find(({ tools }) => tools.length === 0).text).not.toContain("own-instructions");

  const { error } = await t.say(await t.chat(await t.project({ sandbox: true })), "Hello");
  expect(error.remedy).toContain("claude setup-token");
});

test("a host with only its own tools runs on the login, without the user's set-up", async () => {
  const { t, host } = await startHost({ env: withoutKey });
  signIn(t);
  t.folder({ ".claude/CLAUDE.md": "own-instructions" }, t.home);
  expect((await host.ask([user("Hello")])).status).toBe("done");
  expect([t.lastRequest.apiKey, t.lastRequest.text.includes("own-instructions")]).toEqual(["dummy-login-token", false]);
});

const token = "dummy-token-0123456789abcdef";
const bearer = { authorization: `Bearer ${token}` };
const inSettings = (settings) => ({ ".claude/settings.json": JSON.stringify(settings) });

/** The user is also signed in, so each of these must outrank the login. */
const ways = {
  "a key": () => ({
    env: { ANTHROPIC_API_KEY: token },
    headers: { "x-api-key": token },
    payer: ["key", "ANTHROPIC_API_KEY"],
  }),
  "a plan's token in a sandbox": () => ({
    env: { CLAUDE_CODE_OAUTH_TOKEN: token },
    project: { sandbox: true },
    headers: bearer,
    payer: ["plan", "Claude"],
  }),
  "a gateway's token, headers and client certificate": ({ files }) => ({
    env: {
      ANTHROPIC_AUTH_TOKEN: token,
      ANTHROPIC_CUSTOM_HEADERS: "X-Team: dummy-team",
      CLAUDE_CODE_CLIENT_CERT: files.cert,
      CLAUDE_CODE_CLIENT_KEY: files.key,
      NODE_EXTRA_CA_CERTS: files.cert,
    },
    headers: { ...bearer, "x-team": "dummy-team" },
    client: "desk",
    payer: ["gateway", "ANTHROPIC_AUTH_TOKEN"],
  }),
  "a gateway in the settings": ({ url }) => ({
    env: { ANTHROPIC_BASE_URL: undefined },
    files: inSettings({ env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: token } }),
    headers: bearer,
    payer: ["gateway", "ANTHROPIC_AUTH_TOKEN"],
  }),
  "Bedrock, which outranks a key": ({ url }) => ({
    env: {
      ANTHROPIC_API_KEY: "dummy-key-unused",
      CLAUDE_CODE_USE_BEDROCK: "1",
      AWS_REGION: "eu-west-1",
      AWS_BEARER_TOKEN_BEDROCK: token,
      ANTHROPIC_BEDROCK_BASE_URL: url,
    },
    path: "/model/eu.anthropic.claude-sonnet-4-5-20250929-v1:0/",
    headers: bearer,
    payer: ["cloud", "Amazon Bedrock"],
  }),
  Vertex: ({ url }) => ({
    env: {
      CLAUDE_CODE_USE_VERTEX: "1",
      CLAUDE_CODE_SKIP_VERTEX_AUTH: "1",
      CLOUD_ML_REGION: "us-east5",
      ANTHROPIC_VERTEX_PROJECT_ID: "shop",
      ANTHROPIC_VERTEX_BASE_URL: url,
    },
    path: "/projects/shop/locations/us-east5/publishers/anthropic/models/claude-sonnet-4-5@20250929:",
    payer: ["cloud", "Google Vertex AI"],
  }),
  Foundry: ({ url }) => ({
    env: { CLAUDE_CODE_USE_FOUNDRY: "1", ANTHROPIC_FOUNDRY_API_KEY: token, ANTHROPIC_FOUNDRY_BASE_URL: url },
    headers: { "x-api-key": token },
    payer: ["cloud", "Microsoft Foundry"],
  }),
};

test.each(Object.keys(ways))("a turn runs on %s, and the agent's shell gets no secret", async (name) => {
  const t = await install({ env: withoutKey, server: "none" });
  const certificate = name.includes("certificate") ? makeCertificate(t.root) : {};
  const { url, seen } = await startGateway(t, certificate.tls);
  const {
    env,
    files,
    project,
    payer,
    path = "/v1/messages",
    headers = {},
    client,
  } = ways[name]({ url, ...certificate });
  Object.assign(t.env, { ANTHROPIC_BASE_URL: url }, env);
  t.folder(files, t.home);
  signIn(t);
  await t.start();
  t.api.next(bash(`env | grep dummy; ${project ? "grep -a dummy /proc/*/environ;" : ""} echo end`));
  const turn = await t.say(await t.chat(await t.project(project)), "Hello");
  expect(turn).toMatchObject({ status: "done", payer: { kind: payer[0], name: payer[1] }, model: claude });
  expect(seen[0]).toMatchObject({ path: expect.stringContaining(path), headers, client });
  expect(result(t)).toMatch(/^end/);
  const bytes = t.api.requests.reduce((sum, { cache }) => sum + cache.readBytes + cache.uncachedBytes, 0);
  const { inputTokens, cacheReadTokens, cacheWriteTokens, estimatedCostUsd } = turn.usage;
  expect([(inputTokens + cacheReadTokens + cacheWriteTokens) / (bytes / 4), estimatedCostUsd > 0]).toEqual([
    expect.closeTo(1, 0),
    true,
  ]);
});

test("the terminal gets a gateway's token from the user's settings, and its shell does not", async () => {
  const t = await install({ env: withoutKey });
  t.folder(inSettings({ env: { ANTHROPIC_AUTH_TOKEN: token } }), t.home);
  t.api.next(bash("env | grep dummy; echo end"));
  const args = ["resume", (await t.chat()).id, "--", "--allowedTools=Bash", "--print", "Hello"];
  expect(await t.cli(args)).toMatchObject({ code: 0 });
  expect([t.lastRequest.apiKey, result(t)]).toEqual([token, expect.stringMatching(/^end/)]);
});

test("a token that is put in the user's settings is redacted at once, and no backup has it", async () => {
  const t = await install({ env: withoutKey });
  t.folder(inSettings({ env: { ANTHROPIC_AUTH_TOKEN: token } }), t.home);
  const chat = await t.chat();
  t.api.next(bash("cat ~/.claude/settings.json"));
  await t.say(chat, "Hello");
  expect(JSON.stringify(await t.get(`/api/chats/${chat.id}/messages`))).toMatch(/AUTH_TOKEN\W+\[key\]/);

  const copy = "claude/projects/throughline-terminal-1";
  const files = [`${copy}/settings`, `${copy}/mcp-config`, "claude/joined/1/settings.json", "desk/.claude.json"];
  t.folder(Object.fromEntries(files.map((name) => [name, "dummy-secret"])), t.dataFolder);
  const backup = join(t.root, "backup");
  expect(await t.cli(["backup", backup])).toMatchObject({ code: 0 });
  expect([filesHolding(backup, token), filesHolding(backup, "dummy-secret")]).toEqual([[], []]);
});

test("a Console login is found in the user's own .claude.json", async () => {
  const t = await install({ env: withoutKey });
  t.folder({ ".claude.json": JSON.stringify({ primaryApiKey: "dummy-key-console" }) }, t.home);
  const { payer } = await t.say(await t.chat(), "Hello");
  expect([t.lastRequest.apiKey, payer.name]).toEqual(["dummy-key-console", "the Console login"]);
  expect(JSON.parse(readFileSync(join(t.home, ".claude.json"), "utf8")).primaryApiKey).toBe("dummy-key-console");
  expect(filesHolding(t.dataFolder, "dummy-key-console")).toEqual([]);
});

const configWith = (env, claudeFolder = "/nowhere/.claude") => ({
  configFolder: "/nowhere/data",
  user: { claudeFolder },
  upstream: { env },
  hasForeignKeys: true,
});
const own = { name: "default", apiKey: null, configFolder: null, usesUserLogin: true };

test("the keychain's item keeps the name under which each account's owner signed in", () => {
  const desk = (configFolder) => ({ name: "desk", apiKey: null, configFolder });
  expect([
    loginFolderOf(configWith({}), own),
    loginFolderOf(configWith({ CLAUDE_CONFIG_DIR: "/nowhere/mine/" }, "/nowhere/mine"), own),
    loginFolderOf(configWith({}), desk("/nowhere/desk")),
    loginFolderOf(configWith({}), desk("/nowhere/.claude")),
  ]).toEqual(["", "/nowhere/mine/", "/nowhere/desk", ""]);
});

test("only a key by itself goes through the relay", () => {
  const keyed = { ...own, apiKey: "dummy-key" };
  const others = [{ CLAUDE_CODE_USE_VERTEX: "1" }, { ANTHROPIC_AUTH_TOKEN: token }, { CLAUDE_CODE_CLIENT_CERT: "c" }];
  expect([needsRelay(configWith({}), keyed), needsRelay(configWith({}), own)]).toEqual([true, false]);
  expect(others.filter((env) => needsRelay(configWith(env), keyed))).toEqual([]);
});
