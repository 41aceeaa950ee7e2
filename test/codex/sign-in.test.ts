import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { installWithChatgpt } from "../harness/chatgpt.ts";
import { codex, codexKey, command, olderCodex } from "../harness/codex.ts";
import { claude, how, timesSent } from "../harness/index.ts";

const tokensIn = (t) => JSON.parse(readFileSync(join(t.codexFolder, "auth.json"), "utf8")).tokens;
const modelIds = async (t) => (await t.get("/api/models")).items.map(({ id }) => id);

test("a sign-in beats OPENAI_API_KEY, is refreshed in the user's own file, and shows the model none of our keys", async () => {
  const secret = "dummy-key-of-another-vendor-0123456789";
  const env = { OPENAI_API_KEY: codexKey, ANTHROPIC_API_KEY: secret };
  const t = await installWithChatgpt({ env, expiresAt: Date.now() - 1000 });
  const before = tokensIn(t);
  const chat = await t.chat(await t.project({ path: t.folder({ "notes.txt": secret }) }));
  t.api.next({ toolCalls: [{ name: "Bash", input: { command: "cat notes.txt" } }] });
  await t.say(chat, "Read it", { model: claude });
  t.api.next(command("env"));
  const turn = await t.say(chat, `Is ${secret} mine?`, { model: codex });
  expect(turn).toMatchObject({ status: "done" });
  expect(tokensIn(t).refresh_token).not.toBe(before.refresh_token);
  expect(t.lastRequest.apiKey).toBe(tokensIn(t).access_token);
  expect(t.lastRequest.text).toMatch(/\[key\].*Is \[key\] mine\?.*PATH=/s);
  expect(JSON.stringify(t.lastRequest.body)).not.toContain(secret);

  await t.restart();
  expect(how(await t.say(chat, "Again"))).toBe("done reattach/session_shutdown");
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(1000);

  // Our threads are not among the user's, so no import finds them, and erasing them leaves the sign-in.
  await t.delete(`/api/chats/${chat.id}`);
  await t.delete("/api/trash");
  await expect.poll(() => readdirSync(join(t.dataFolder, "codex")).filter((name) => !/^once/.test(name))).toEqual([]);
  expect(readdirSync(t.codexFolder)).toEqual(["auth.json", "auth.json.lock", "config.toml"]);
});

test("a summary is written on the sign-in, with no tool that reaches the machine", async () => {
  const t = await installWithChatgpt({ config: { models: { [codex]: { contextTokens: 12_000 } } } });
  const chat = await t.chat();
  for (const word of ["kiwi ", "plum "]) {
    t.api.next(word.repeat(7000));
    await t.say(chat, "Talk", { model: olderCodex });
  }
  t.api.next(command("echo ran-$((6 * 7))"));
  t.api.use(() => "It was about fruit.");
  expect((await t.say(chat, "Go on", { model: codex })).status).toBe("done");
  const summarising = t.api.requests[2];
  expect([summarising.apiKey, summarising.text]).toEqual([tokensIn(t).access_token, expect.stringContaining("kiwi")]);
  expect(t.api.requests[3].toolResults[0].text).toContain("exec_command is not a function");
  expect(t.lastRequest.text).toContain("It was about fruit.");
});

test("a plan's limit, a revoked sign-in, a missing one and a sandbox each have their own cause and remedy", async () => {
  const t = await installWithChatgpt();
  const { plan } = t.api.chatgpt;
  const project = await t.project();
  const chat = await t.chat(project);
  expect(await modelIds(t)).toContain(codex);
  const sandboxed = await t.say(await t.chat(await t.project({ sandbox: true })), "Hi");
  expect(sandboxed.error.detail).toContain("a sandboxed agent must not reach");

  t.api.use(() => {
    if (plan.primary.usedPercent === 100) return undefined;
    plan.primary.usedPercent = 100;
    return command("echo once >> runs");
  });
  const { id, error: limit } = await t.say(chat, "Dig in");
  expect(limit.detail).toMatch(/at a rate or usage limit.*hit your usage limit/);
  expect(Date.parse(limit.resetsAt) / 1000).toBeCloseTo(plan.primary.resetsAt, -1);
  plan.hasCredits = true;
  const continued = await t.ended(await t.post(`/api/chats/${chat.id}/continue`, { turn: id }));
  expect(continued).toMatchObject({ status: "done", payer: { kind: "extra_usage" } });
  expect(readFileSync(join(project.path, "runs"), "utf8")).toBe("once\n");

  // The user signs in anew while the chat's Codex still runs.
  Object.assign(plan, { type: "pro", primary: { ...plan.primary, usedPercent: 1 } });
  t.folder({ "auth.json": t.api.chatgpt.login() }, t.codexFolder);
  const sent = t.lastRequest.messages;
  t.api.next("Hello.");
  expect((await t.say(chat, "Who pays?")).payer).toEqual({ kind: "plan", name: "ChatGPT Pro" });
  expect(t.lastRequest.apiKey).toBe(tokensIn(t).access_token);
  expect([timesSent(t.lastRequest, "Who pays?"), t.lastRequest.messages.slice(0, sent.length)]).toEqual([1, sent]);

  plan.isRevoked = true;
  for (const each of [chat, await t.chat()]) {
    const { error } = await t.say(each, "Hi");
    expect([error.detail, error.remedy]).toEqual([
      expect.not.stringContaining("API key"),
      expect.stringContaining("`codex login`"),
    ]);
  }

  const refusal = async () => (await t.request("POST", `/api/chats/${chat.id}/turns`, { text: "Hi" })).body;
  rmSync(join(t.codexFolder, "auth.json"));
  expect(JSON.stringify(await refusal())).toMatch(/no sign-in and no API key.*Run `codex login`/);
  expect(await modelIds(t)).not.toContain(codex);
  expect(existsSync(join(t.codexFolder, "auth.json"))).toBe(false);
});

test("the user's own model provider gets its key, its headers and its model, and never the sign-in", async () => {
  const t = await installWithChatgpt({
    env: { GATEWAY_KEY: "dummy-gateway-key", ANTHROPIC_API_KEY: undefined },
    config: { defaultModel: undefined },
  });
  const gateway = { name: "Mine", base_url: `${t.api.url}/v1`, env_key: "GATEWAY_KEY" };
  t.configureCodex({ model: "my-deployment", model_provider: "mine", model_providers: { mine: gateway } });
  const turn = await t.say(await t.chat(), "Hi");
  expect(turn).toMatchObject({ status: "done" });
  expect(t.lastRequest).toMatchObject({ model: "my-deployment", apiKey: "dummy-gateway-key" });

  // The scripted API prefers this header to the bearer token.
  const mine = { ...gateway, http_headers: { "x-api-key": "dummy-header" } };
  t.configureCodex({ model_provider: "mine", model_providers: { mine } });
  await t.say(await t.chat(), "Hi");
  expect(t.lastRequest.apiKey).toBe("dummy-header");
});
