import { expect, test } from "vitest";
import { installWithChatgpt } from "./harness/chatgpt.ts";
import { claudePlan, signIn, withoutKey } from "./harness/claude-login.ts";
import { claude, install, other } from "./harness/index.ts";

/** Only output costs anything: a cent for each token, which is four bytes. */
const prices = { input: 0, cacheRead: 0, cacheWrite: 0, output: 10_000 };
const costing = (usd) => "word".repeat(usd * 100);
const payerOf = async (t, name) => (await t.get("/api/payers")).items.find(({ provider }) => provider === name);

async function installWithPlan() {
  const t = await install({
    server: "none",
    env: { ...withoutKey, OTHER_KEY: "dummy-key-of-other" },
    config: (url) => ({
      models: { [claude]: { prices }, [other]: { prices } },
      providers: {
        other: { kind: "openai-compatible", baseUrl: `${url}/v1`, apiKeyEnv: "OTHER_KEY", models: ["scripted"] },
      },
    }),
  });
  signIn(t);
  await t.start("inside");
  return t;
}

test("a plan's turns, limits and dollars are told apart from a key's, also after a restart", async () => {
  const t = await installWithPlan();
  const chat = await t.chat();
  const plan = { kind: "plan", name: "Claude Max" };
  t.api.use(() => ({ text: costing(1), claudePlan: claudePlan(0.85) }));
  await t.say(chat, "One");
  const second = await t.say(chat, "Two");
  expect(second).toMatchObject({ payer: plan, usage: { estimatedCostUsd: 1, planCostUsd: 1 } });
  expect(second.planLimits).toContainEqual(expect.objectContaining({ id: "five_hour", usedShare: 0.85 }));
  t.api.use(() => costing(2));
  expect(await t.say(chat, "Three", { model: other })).toMatchObject({
    payer: { kind: "key", name: "OTHER_KEY" },
    planLimits: [],
    usage: { estimatedCostUsd: 2, planCostUsd: 0 },
  });

  await t.restart();
  expect(await payerOf(t, "claude")).toMatchObject({ payer: plan, limits: [{ usedShare: 0.85 }, { usedShare: 0.1 }] });
  expect((await t.get("/api/stats")).total).toMatchObject({ estimatedCostUsd: 4, planCostUsd: 2 });
  expect(await t.get("/api/budget")).toMatchObject({ spentUsd: 2, spentTodayUsd: 2 });
  const archive = await t.get(`/api/chats/${chat.id}/export?format=json`);
  expect(archive.turns[0]).toMatchObject({ payer: plan, planCostUsd: 1 });

  const commands = [["show", chat.id], ["stats"], ["accounts"], ["doctor"]];
  const [show, stats, accounts, doctor] = await Promise.all(commands.map(async (args) => (await t.cli(args)).stdout));
  expect(show).toMatch(
    /near a limit\. 5-hour limit: 85% used, resets \d.*\n.*would have cost \$1\.00 · Claude Max plan]/,
  );
  expect(show).toContain("· $2.00 · API key (OTHER_KEY)]");
  expect(stats).toMatch(/WOULD HAVE COST\ntotal .* \$2\.00 +\$2\.00/);
  for (const text of [accounts, doctor])
    expect(text).toMatch(/Paid by your Claude Max plan\.\n +5-hour limit: 85% used/);
});

test("a spent daily budget bars what is billed but not a plan's turn, which the budget per turn still stops", async () => {
  const t = await installWithPlan();
  const chat = await t.chat();
  await t.patch("/api/budget", { dayUsd: 1, turnUsd: 3 });
  t.api.next(costing(1));
  await t.say(chat, "Spend it", { model: other });
  expect((await t.say(chat, "More", { model: other })).error.detail).toContain("daily budget");

  const step = (plan) => ({
    text: costing(2),
    toolCalls: [{ name: "Glob", input: { pattern: "*" } }],
    claudePlan: plan,
  });
  t.api.next(step(claudePlan(0.1)), step(claudePlan(0.2)));
  const stopped = await t.say(chat, "Work for ever");
  expect(stopped.error.detail).toMatch(/per turn of \$3\.00 was reached: without your plan, the work would have cost/);

  t.api.use(() => step(claudePlan(1, 0.1, true)));
  const extra = await t.say(chat, "Go beyond the plan");
  expect(extra).toMatchObject({ status: "stopped", payer: { kind: "extra_usage" } });
  // The binary tells of extra usage only after a reply, so the first one still counts as the plan's.
  expect(extra.usage.estimatedCostUsd - extra.usage.planCostUsd).toBeCloseTo(2, 0);
  expect(extra.error.detail).toContain("daily budget");
  expect((await t.say(chat, "And further")).continuity.attempts).toBe(0);
});

test("with no login the command that signs in is named, and a failed turn says who would have paid", async () => {
  const t = await install({ env: withoutKey });
  expect(await payerOf(t, "claude")).toMatchObject({ payer: null, signInCommand: "claude auth login" });
  t.api.use(() => ({ error: { status: 400, message: "No." } }));
  expect(await t.say(await t.chat(), "Hi", { model: other })).toMatchObject({
    status: "failed",
    payer: { kind: "nobody" },
  });
  await t.stop();
  expect((await t.cli(["doctor", "--port", "0"])).stdout).toContain("Not signed in. Run `claude auth login`");
});

test("a login shows at once, even just after the answer that there is none", async () => {
  const t = await install({ env: withoutKey });
  expect(await payerOf(t, "claude")).toMatchObject({ payer: null });
  signIn(t);
  expect(await payerOf(t, "claude")).toMatchObject({ payer: { kind: "plan" } });
});

test("Codex's plan and its limits are stored too", async () => {
  const t = await installWithChatgpt();
  t.api.chatgpt.plan.primary.usedPercent = 42;
  const turn = await t.say(await t.chat(), "Hi");
  const payer = { kind: "plan", name: "ChatGPT Plus" };
  expect(turn.payer).toEqual(payer);
  expect(turn.planLimits).toContainEqual(expect.objectContaining({ usedShare: 0.42 }));
  expect(await payerOf(t, "codex")).toMatchObject({ payer, limits: expect.arrayContaining(turn.planLimits) });
  t.api.chatgpt.plan.primary.usedPercent = 100;
  t.api.chatgpt.plan.hasCredits = true;
  expect((await t.say(await t.chat(), "Hi")).payer).toEqual({ ...payer, kind: "extra_usage" });
});
