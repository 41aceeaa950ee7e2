import { expect, test } from "vitest";
import { costOf } from "../src/chat/pricing.ts";
import { signIn, withoutKey } from "./harness/claude-login.ts";
import { codex, installWithCodex } from "./harness/codex.ts";
import { bash, install } from "./harness/index.ts";
import { runSql } from "./harness/sql.ts";
import { png } from "./web/pictures.ts";

const sonnet = "claude/claude-sonnet-5-6";
const gpt = "openai/gpt-6.2-sol";
const long = "A line of a long chat. ".repeat(10_000);

/** An installation whose clock can be moved, and whose forecasts are checked against the scripted API's bills. */
async function billed(start, options) {
  let skew = 0;
  const t = await start({ ...options, api: { now: () => Date.now() + skew } });
  t.api.use(() => ({ text: "Noted." }));
  return {
    t,
    async pause(minutes) {
      skew += minutes * 60_000;
      const earlier = (time) => (time ? `'${new Date(Date.parse(time) - minutes * 60_000).toISOString()}'` : null);
      for (const turn of await runSql(t, "select * from turns")) {
        const times = ["requestedAt", "cacheRenewedAt", "endedAt"].map((name) => `"${name}" = ${earlier(turn[name])}`);
        await runSql(t, `update turns set ${times} where id = '${turn.id}'`);
      }
    },
    async check(scenario, chat, model, miss, { text = "Go on.", files = [] } = {}) {
      const query = `models=${model}&promptBytes=${text.length}&files=${files.map(({ hash }) => hash)}`;
      const [forecast] = (await t.get(`/api/chats/${chat.id}/forecast?${query}`)).items;
      const { usage, continuity } = await t.say(chat, text, { model, files });
      const { prices } = (await t.get("/api/models?limit=200")).items.find(({ id }) => id === model);
      const output = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: usage.outputTokens };
      const bill = usage.estimatedCostUsd - costOf(output, prices);
      expect.soft(Math.abs(forecast.costUsd / bill - 1), scenario).toBeLessThan(0.1);
      expect.soft(forecast.cacheMiss?.reason ?? null, scenario).toBe(miss);
      expect.soft(continuity.cacheMiss?.reason, scenario).not.toBe("unexplained");
      return forecast;
    },
  };
}

test("on each runtime, the forecast is within 10% of the bill", async () => {
  const { t, pause, check } = await billed(installWithCodex);
  const rules = "A rule of the project.\n".repeat(400);
  const project = await t.project({ path: t.folder({ "CLAUDE.md": rules, "AGENTS.md": `${rules}.` }) });
  const chat = await t.chat(project, { model: sonnet });
  const path = `/api/chats/${chat.id}`;
  const [ofNewChat] = (await t.get(`/api/projects/${project.id}/forecast?models=${gpt}&promptBytes=6`)).items;
  expect(await check("a new chat", chat, gpt, null)).toEqual(ofNewChat);
  await check("a short chat's switch to Codex", chat, codex, "other_model");
  await check("a short chat's switch to Claude", chat, sonnet, "other_model");
  await check("a long prompt", chat, sonnet, null, { text: long });
  const { cachedUntil } = await check("a warm chat", chat, sonnet, null);
  expect((Date.parse(cachedUntil) - Date.now()) / 60_000).toBeCloseTo(5, 0);
  const [warm] = (await t.get(`${path}/turns`)).items;

  const { hash } = await t.post("/api/files", png(40, 30));
  await check("the first image", chat, sonnet, "first_image", { files: [{ hash }] });
  await t.post(`${path}/rewind`, { afterTurn: warm.id });
  await check("a rewind", chat, sonnet, null);
  await check("back to OpenAI, with much that is new", chat, gpt, null);
  await check("back to Codex, with much that is new", chat, codex, null);
  await pause(4);
  const fork = await t.post(`${path}/fork`, { afterTurn: (await t.get(`${path}/turns`)).items[0].id });
  await check("a fork, back on Claude", fork, sonnet, null);
  await pause(4);
  expect((await t.get(`${path}/forecast`)).items[0].cacheMiss, "the fork has renewed it").toBeNull();

  await pause(2);
  const expired = await check("an expired cache", fork, sonnet, "expired", { text: long });
  expect(expired.compaction).toBeNull();
  await check("OpenAI's longer lifetime", chat, gpt, null);
  await pause(6);
  expect((await t.cli(["forecast", fork.id, sonnet, gpt])).stdout).toMatch(
    /sonnet-5-6 +0 +1[\d,]+ +\$0\.3\d +expired\n.*gpt.*The cache has expired.*compact first pays off after \d requests/s,
  );
  await t.say(fork, "/compact");
  await check("after a compaction", fork, sonnet, "summarised");
  await t.patch(path, { thinking: "high" });
  await check("another thinking level", chat, gpt, "settings");

  const steps = await t.chat(project, { model: gpt });
  t.api.next(bash("seq 1000"), bash("seq 4000"));
  await t.say(steps, "Count.");
  const { id: afterEntry } = (await t.messages(steps)).find(({ role }) => role === "tool");
  await pause(31);
  await check("a fork in mid-turn", await t.post(`/api/chats/${steps.id}/fork`, { afterEntry }), gpt, "expired");
  await t.request("PUT", `/api/chats/${fork.id}/keep-warm`, { minutes: 180 });
  await check("the hour, as the policy chooses it", fork, sonnet, "expired");
  expect(t.lastRequest.body.system.at(-1).cache_control.ttl).toBe("1h");
});

test("on a plan, the cache holds for an hour, and the forecast says who pays", async () => {
  const { t, pause, check } = await billed(install, { env: withoutKey });
  signIn(t);
  const chat = await t.chat();
  expect(await check("a write for an hour", chat, sonnet, null)).toMatchObject({ isOnPlan: true });
  await pause(55);
  await check("within the hour", chat, sonnet, null);
  await pause(61);
  await check("after the hour", chat, sonnet, "expired");
});
