import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { claudePlan, signIn, withoutKey } from "./harness/claude-login.ts";
import { codex, command, installWithCodex } from "./harness/codex.ts";
import { bash, claude, how, install, other, timesSent } from "./harness/index.ts";

const run = "echo once >> runs";
const limited = { error: { status: 429, retryAfter: 600 } };
const haiku = "claude/claude-haiku-4-5";
const env = { KEY_ONE: "dummy-key-one", KEY_TWO: "dummy-key-two" };
const accounts = ["one", "two"].map((name) => ({ name, apiKeyEnv: `KEY_${name.toUpperCase()}` }));

async function start(model, { config, project: settings, ...options } = {}) {
  const retry = { maxRetries: 3, firstPauseSeconds: 0.001 };
  const t = await (model === codex ? installWithCodex : install)({ ...options, config: { retry, ...config } });
  const project = await t.project(settings);
  const chat = await t.chat(project, { model, account: config?.accounts?.[0].name });
  let messagesRead = 0;
  /** Gives what was said since it was last asked. */
  async function said() {
    const messages = (await t.messages(chat)).slice(messagesRead);
    messagesRead += messages.length;
    return messages.flatMap(({ role, blocks }) =>
      role === "user" || role === "assistant"
        ? blocks.flatMap((block) => (block.type === "text" ? block.text : []))
        : [],
    );
  }
  /** Gives what the tool wrote since it was last asked. */
  function runs() {
    const file = join(project.path, "runs");
    const lines = readFileSync(file, "utf8");
    rmSync(file);
    return lines;
  }
  return {
    ...{ t, chat, said, runs, tool: model === codex ? command(run) : bash(run) },
    until: (turn, shape) => expect.poll(() => t.get(`/api/turns/${turn.id}`)).toMatchObject(shape),
  };
}

describe.each([claude, codex, other])("on %s", (model) => {
  test("a turn outlives broken replies, which it discards, and errors, whose waits it shows, and runs its tool once", async () => {
    const { t, chat, tool, runs, said } = await start(model);
    const events = await t.follow(`/api/chats/${chat.id}/events`);
    const half = { text: "Half a", chunkDelayMs: 20 };
    t.api.next(
      { ...half, breakOff: "drop" },
      tool,
      { ...half, breakOff: "error" },
      { ...half, breakOff: "end" },
      "Whole.",
    );
    expect(how(await t.say(chat, "Dig in"))).toBe("done bootstrap/new_chat");
    expect([runs(), await said(), timesSent(t.lastRequest, "Half")]).toEqual(["once\n", ["Dig in", "Whole."], 0]);
    expect(events.seen.filter(({ type }) => type === "discarded")).toHaveLength(3);

    const times = [];
    const replies = [
      tool,
      { error: { status: 429, retryAfter: 1 } },
      { error: { status: 503 } },
      { error: { status: 500 } },
    ];
    t.api.use(() => times.push(Date.now()) && (replies.shift() ?? "Whole."));
    const next = await t.say(chat, "Next");
    expect([how(next), t.refusals()]).toEqual(["done delta/prefix_matched", []]);
    expect(next).toMatchObject({ reply: "Whole.", retry: null, continuity: { attempts: 1 } });
    expect([runs(), await said(), times[2] - times[1] >= 1000]).toEqual(["once\n", ["Next", "Whole."], true]);
    expect(t.lastRequest.messages).toEqual(t.api.requests.at(-4).messages);
    expect(events.seen.flatMap(({ turn }) => (turn?.id === next.id && turn.retry) || [])).toMatchObject([
      { count: 1, max: 3, cause: expect.stringContaining("rate or usage limit") },
      { count: 2, cause: expect.stringContaining("overloaded") },
      { count: 3 },
    ]);
  });

  test("a stop ends a wait, and a shutdown leaves the turn to go on after the start", async () => {
    const { t, chat, tool, runs, said, until } = await start(model, { config: { drainSeconds: 600 } });
    const aMinute = { error: { status: 429, retryAfter: 59 } };
    t.api.next(aMinute, tool, aMinute, bash("true"), "Whole.");
    const stopped = await t.send(chat, "Never mind");
    await until(stopped, { status: "running", retry: { count: 1 } });
    expect(await t.post(`/api/turns/${stopped.id}/stop`)).toMatchObject({ status: "stopped", retry: null });

    const turn = await t.send(chat, "Dig in");
    await until(turn, { retry: { count: 1 } });
    await t.restart();
    expect(await t.ended(turn)).toMatchObject({ status: "done", continuity: { attempts: 2 } });
    expect([runs(), await said()]).toEqual(["once\n", ["Never mind", "Dig in", "Whole."]]);
    expect([timesSent(t.lastRequest, "Dig in"), t.refusals(), t.logs.filter(({ err }) => err)]).toEqual([1, [], []]);
  });

  test("a project that waits for limits does so in mid-turn, also across a restart", async () => {
    const { t, chat, tool, runs, said, until } = await start(model, {
      project: { waitForLimits: true },
      config: { retry: { maxRetries: 0 } },
    });
    t.api.next(tool, { error: { status: 429, retryAfter: 1 } }, "Whole.");
    const turn = await t.send(chat, "Dig in");
    await until(turn, { status: "queued", waitingUntil: expect.any(String) });
    await t.restart();
    expect(await t.ended(turn)).toMatchObject({ status: "done", continuity: { attempts: 2, cacheMiss: null } });
    expect([runs(), await said(), t.lastRequest.toolResults.length]).toEqual(["once\n", ["Dig in", "Whole."], 1]);
  });
});

test("a reply that is truncated twice, at which Claude's binary gives up, is discarded too", async () => {
  const { t, chat, tool, runs, said } = await start(claude);
  const half = { text: "Half a", chunkDelayMs: 20, breakOff: "end" };
  t.api.next(tool, half, half, "Whole.");
  expect(how(await t.say(chat, "Dig in"))).toBe("done reattach/query_failed");
  expect([runs(), await said(), timesSent(t.lastRequest, "Half")]).toEqual(["once\n", ["Dig in", "Whole."], 0]);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
});

test("a long limit in mid-turn moves to another account, and blocks only its model", async () => {
  const { t, chat, tool, runs, said } = await start(claude, { env, config: { accounts } });
  const half = { text: "Half a", chunkDelayMs: 20, breakOff: "drop" };
  t.api.next({ error: { status: 529 } }, tool, half, limited, "Whole.");
  const turn = await t.say(chat, "Dig in");
  expect(how(turn)).toBe("done reattach/account_changed");
  expect(turn.continuity).toMatchObject({ account: "two", attempts: 2, cacheMiss: { reason: "other_account" } });
  expect(t.api.requests.map(({ apiKey }) => apiKey.slice(-3))).toEqual(["one", "one", "one", "one", "two"]);
  expect([runs(), await said()]).toEqual(["once\n", ["Dig in", "Whole."]]);
  expect([t.lastRequest.prompt, t.lastRequest.messages.map(({ role }) => role)]).toEqual([
    "Dig in",
    ["user", "assistant", "user"],
  ]);

  await t.restart();
  await t.say(chat, "Next");
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  expect((await t.get("/api/accounts")).items[0]).toMatchObject({ blockedBy: "limit", blockedModels: [claude] });
  expect((await t.say(chat, "Small", { model: haiku })).continuity.account).toBe("one");
});

test.each([
  [claude, other],
  [other, claude],
])("with no other account, a turn on %s goes on with %s, or waits", async (model, second) => {
  const { t, chat, tool, runs, said, until } = await start(model);
  const goOn = (turn, how) => t.post(`/api/chats/${chat.id}/continue`, { turn: turn.id, ...how });
  t.api.next(tool, limited, limited, "Whole.");
  const ended = await t.say(chat, "Dig in");
  expect(ended).toMatchObject({ status: "failed", error: { canContinue: true, resetsAt: expect.any(String) } });
  const again = await t.ended(await goOn(ended, { model: second }));
  expect(again).toMatchObject({ status: "failed", prompts: [], error: { canContinue: true } });
  await expect(goOn(ended)).rejects.toThrow(/moved on/);

  const waiting = await goOn(again, { wait: true });
  await until(waiting, { status: "queued", waitingUntil: again.error.resetsAt });
  expect(t.api.requests).toHaveLength(3);
  await t.post("/api/accounts/default/unblock");
  if (second === other) await t.post(`/api/turns/${waiting.id}/stop`);
  const last = second === other ? await goOn(again) : waiting;
  expect(await t.ended(last)).toMatchObject({ status: "done", reply: "Whole.", model: second });
  expect([runs(), await said(), t.lastRequest.prompt, t.refusals()]).toEqual([
    "once\n",
    ["Dig in", "Whole."],
    "Dig in",
    [],
  ]);
});

test("the CLI shows a retry, and offers to go on after a limit, also in a fork", async () => {
  const { t, chat, tool, runs } = await start(other);
  t.api.next(tool, { text: "Half a", breakOff: "drop" }, limited, "Whole.");
  const { stderr } = await t.cli(["send", "--chat", chat.id, "Dig in"]);
  expect(stderr).toMatch(/is discarded.*broke off.*Retry 1 of 3.*continue --wait.*continue --model/s);
  const [stopped] = (await t.get(`/api/chats/${chat.id}/turns`)).items;
  const fork = await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: stopped.id });
  expect([(await t.cli(["continue", fork.id, "--model", claude])).stdout, runs()]).toEqual(["Whole.\n", "once\n"]);
  expect((await t.get(`/api/chats/${chat.id}/turns`)).items).toHaveLength(1);
});

test("replies that break off count against a budget", async () => {
  const { t, chat } = await start(claude);
  await t.patch("/api/budget", { turnUsd: 0.01 });
  t.api.use(() => ({ text: "Half a", chunkDelayMs: 20, breakOff: "drop" }));
  const { status, error, retry } = await t.say(chat, "Dig in");
  expect([status, error.detail, retry, t.api.requests.length]).toEqual([
    "stopped",
    expect.stringContaining("budget"),
    null,
    1,
  ]);
});

test("a wait is no stall, and a summary is retried", async () => {
  const { t, chat } = await start(other, { config: { pool: { firstEventSeconds: 1 } } });
  t.api.next({ error: { status: 429, retryAfter: 1.5 } }, "Fine.", { error: { status: 503 } }, "A summary.");
  expect((await t.say(chat, "Dig in")).continuity.attempts).toBe(1);
  expect([(await t.say(chat, "/compact")).status, (await t.messages(chat)).at(-1).role]).toEqual(["done", "summary"]);
});

test("a subagent's retry is shown, and a turn that the agent started moves to another account", async () => {
  const { t, chat } = await start(claude, { env, config: { accounts } });
  const events = await t.follow(`/api/chats/${chat.id}/events`);
  const input = { description: "Help", prompt: "Help", subagent_type: "general-purpose", run_in_background: false };
  const background = bash("until [ -f ../open ]; do sleep 0.05; done", { run_in_background: true });
  t.api.next({ toolCalls: [{ name: "Agent", input }] }, { error: { status: 500 } }, "Helped.", background, "Started.");
  expect((await t.say(chat, "Dig in")).reply).toBe("Started.");
  expect(events.seen.flatMap(({ turn }) => turn?.retry?.count ?? [])).toEqual([1]);

  t.api.next(limited, "Woke.");
  t.folder({ open: "" }, t.root);
  await expect
    .poll(async () => (await t.get(`/api/chats/${chat.id}/turns`)).items[0])
    .toMatchObject({ origin: "agent", status: "done", reply: "Woke.", continuity: { account: "two", attempts: 2 } });
});

test("a Claude plan's limit blocks every model until its reset", async () => {
  const t = await install({ server: "none", env: withoutKey });
  signIn(t);
  await t.start("inside");
  const plan = claudePlan(1);
  t.api.next(bash("true"), { error: { status: 429 }, claudePlan: plan });
  const { error } = await t.say(await t.chat(), "Dig in");
  expect([error.canContinue, t.api.requests.length]).toEqual([true, 2]);
  expect(Date.parse(error.resetsAt) / 1000).toBeCloseTo(plan.five_hour.resetsAt, -1);
  expect((await t.get("/api/accounts")).items[0]).toMatchObject({ blockedBy: "limit", blockedModels: null });
});
