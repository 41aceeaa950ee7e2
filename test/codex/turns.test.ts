import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findBinary } from "../../src/runtimes/codex/config.ts";
import { codex, command, installWithCodex } from "../harness/codex.ts";
import { how, install, timesSent } from "../harness/index.ts";

test("prompts that come while a tool runs or the reply streams join the turn, once", async () => {
  const t = await installWithCodex();
  const chat = await t.chat();
  t.api.next(command("until [ -e go ]; do sleep 0.05; done; echo $$ > pid"), {
    text: "a ".repeat(30),
    chunkDelayMs: 20,
  });
  t.api.use(() => "Fine.");
  const turn = await t.send(chat, "Paint it");
  await expect.poll(() => t.api.requests.length).toBe(1);
  await t.send(chat, "Make it teal", { steer: true });
  t.folder({ go: "" }, (await t.get(`/api/projects/${chat.projectId}`)).path);
  await expect.poll(() => t.api.requests.length).toBe(2);
  await t.send(chat, "And glossy", { steer: true });
  expect(await t.ended(turn)).toMatchObject({ status: "done", reply: "Fine.", prompts: { length: 3 } });

  await t.say(await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id }), "More");
  expect(["Make it teal", "And glossy"].map((text) => timesSent(t.lastRequest, text))).toEqual([1, 1]);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(1000);
});

test("each failure names its cause, and the chat goes on with its prompts once", async () => {
  const t = await installWithCodex();
  const chat = await t.chat();
  const failures = [
    [{ error: { status: 401, message: "Incorrect key" } }, /refused the API key.*Incorrect key/],
    [{ error: { status: 429, type: "insufficient_quota" } }, /is out of credit/],
    [{ text: "Half a", breakOff: "drop" }, /broke off/],
  ];
  for (const [index, [reply, cause]] of failures.entries()) {
    t.api.next(...Array(reply.breakOff ? 3 : 1).fill({ chunkDelayMs: 50, ...reply }));
    expect(await t.say(chat, `Try ${index}`)).toMatchObject({ error: { detail: expect.stringMatching(cause) } });
  }
  t.api.next(command("true"), { error: { status: 500 } }, command("kill -9 $PPID"));
  expect(await t.say(chat, "Die")).toMatchObject({ error: { detail: expect.stringContaining("lost its agent") } });
  expect(how(await t.say(chat, "Go on"))).toBe("done reattach/query_failed");
  expect(["Try 0", "Try 2", "Half a", "Die"].map((text) => timesSent(t.lastRequest, text))).toEqual([1, 1, 1, 1]);
  expect(t.refusals()).toEqual([]);

  const line = JSON.stringify({ type: "response_item", payload: { type: "message", role: "assistant", content: 5 } });
  t.api.next(command(`echo '${line}' | tee -a ${t.dataFolder}/codex/*/thread.jsonl; sleep 5`));
  expect((await t.say(chat, "Scribble")).error.detail).toContain("its output could not be read");
  expect([(await t.say(chat, "Go on")).status, timesSent(t.lastRequest, "Scribble")]).toEqual(["done", 1]);
});

test("a process that was started ahead serves the first prompt", async () => {
  const t = await installWithCodex();
  const chat = await t.chat();
  await t.post(`/api/chats/${chat.id}/prepare`);
  const turn = await t.say(chat, "One");
  const { prompt_cache_key } = t.lastRequest.body;
  await t.say(await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id }), "Two");
  expect([how(turn), t.lastRequest.body.prompt_cache_key]).toEqual(["done bootstrap/new_chat", prompt_cache_key]);
});

test("the CLI lists its models, sends to it and checks it", async () => {
  const t = await installWithCodex();
  const [models, sent, doctor] = await Promise.all([
    t.cli(["models"]),
    t.cli(["send", "--model", codex, "hello"], { cwd: t.folder() }),
    t.cli(["doctor"]),
  ]);
  expect(models.stdout).toContain(codex);
  expect(sent.stdout).toContain("You said: hello");
  expect(doctor.stdout).toMatch(/ok +Codex: codex-cli \d/);
});

test("where Codex is absent or too old, the message says what to install", async () => {
  const t = await install({ env: { PATH: "/nowhere", OPENAI_API_KEY: "dummy-key" } });
  expect(findBinary("/nowhere")).toBeNull();
  const { status, body } = await t.request("POST", `/api/chats/${(await t.chat()).id}/turns`, {
    text: "Hi",
    model: codex,
  });
  expect([status, JSON.stringify(body)]).toEqual([
    409,
    expect.stringMatching(/not installed.*install -g @openai\/codex/),
  ]);

  const PATH = t.folder({ codex: "#!/bin/sh\necho codex-cli 0.99.0" });
  chmodSync(join(PATH, "codex"), 0o755);
  expect((await t.cli(["doctor"], { env: { PATH } })).stdout).toMatch(/FAIL +Codex: Codex 0.99.0 is too old/);
});
