import { expect, test } from "vitest";
import { bash, claude, install, other } from "./harness/index.ts";

const frames = (...chunks) => ({
  raw: { body: [...chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`), "data: [DONE]\n\n"] },
});
const says = (content, finish_reason = null) => ({ choices: [{ delta: { content }, finish_reason }] });

async function replies(t, chat) {
  const messages = (await t.messages(chat)).filter(({ role }) => role === "assistant");
  return messages.flatMap(({ blocks }) => blocks.map(({ type, text = "" }) => `${type} ${text}`.trim()));
}

test("a compatible server's odd streams leave a clean chat, which Claude goes on from", async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });

  t.api.next({ text: "First musing.\n</think>", ...bash("true") }, frames(says("<think>Second musing.</think>One.")));
  expect(await t.say(chat, "Go.")).toMatchObject({ status: "done", reply: "One." });

  t.api.next(frames(says("Half", "network_error")), "Two.");
  expect(await t.say(chat, "Again.")).toMatchObject({ status: "done", reply: "Two." });
  expect(await replies(t, chat)).toEqual([
    "thinking First musing.",
    "tool_call",
    "thinking Second musing.",
    "text One.",
    "text Two.",
  ]);

  t.api.next(...Array(3).fill(frames(says("", "abort"))));
  const failed = await t.say(chat, "Once more.");
  expect(failed.status).toBe("failed");
  expect(JSON.stringify(failed.error)).toContain("(abort)");

  await t.say(chat, "And you?", { model: claude });
  expect(t.api.requests.at(-1).text).toContain("One.");
  expect(JSON.stringify(t.api.requests.at(-1).body)).not.toMatch(/musing|Half|<think>/);

  const full = { error: { code: 500, message: "Context size has been exceeded." } };
  t.api.next(frames(says("Cut off"), full), "The gist.", "Three.");
  expect(await t.say(chat, "Last.", { model: other })).toMatchObject({ status: "done", reply: "Three." });
  expect(t.api.requests.at(-1).text).toContain("The gist.");
  expect(await replies(t, chat)).not.toContain("text Cut off");
});

test("what OpenRouter charges is the cost in the turn, the statistics and a budget", async () => {
  const name = "anthropic/claude-of-tomorrow";
  const router = (url) => ({ kind: "openai-compatible", server: "openrouter", baseUrl: `${url}/v1`, models: [name] });
  const t = await install({
    env: { ROUTER_KEY: "dummy-router-key" },
    config: (url) => ({ providers: { router: { ...router(url), apiKeyEnv: "ROUTER_KEY" } } }),
  });
  const chat = await t.chat(undefined, { model: `router/${name}` });
  await t.patch("/api/budget", { turnUsd: 1.5 });

  t.api.next({ thinking: "Hm.", ...bash("true"), costUsd: 0.25 }, { text: "Done.", costUsd: 0.5 });
  const { status, usage } = await t.say(chat, "Go.");
  expect({ status, ...usage }).toMatchObject({ status: "done", estimatedCostUsd: 0.75, inputTokens: 0 });
  expect(Math.min(usage.cacheReadTokens, usage.cacheWriteTokens)).toBeGreaterThan(0);

  await t.restart();
  t.api.next({ text: "Again.", costUsd: 0.25 }, { text: "The gist.", costUsd: 1 }, { ...bash("true"), costUsd: 2 });
  await t.say(chat, "Again.");
  expect(t.api.requests.at(-1).body.messages[2].reasoning_details).toMatchObject([{ text: "Hm." }]);
  expect((await t.say(chat, "/compact")).usage.estimatedCostUsd).toBe(1);

  const stopped = await t.say(chat, "Spend.");
  expect(stopped.status).not.toBe("done");
  expect(t.api.requests).toHaveLength(5);
  expect((await t.get("/api/stats")).total.estimatedCostUsd).toBe(4);
  expect((await t.get("/api/budget")).spentUsd).toBe(4);
});
