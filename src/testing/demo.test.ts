import { afterAll, beforeAll, expect, test } from "vitest";
import { demoScript, type Reply, type ScriptedApi, startScriptedApi } from "./index.ts";
import { assistant, call, postMessages, result, text, user } from "./wire.fixture.ts";

let api: ScriptedApi;
beforeAll(async () => {
  api = await startScriptedApi();
});
afterAll(() => api.close());

async function demo(...messages: object[]): Promise<Exclude<Reply, string>> {
  await (await postMessages(api, { messages })).text();
  const request = api.requests.at(-1);
  const reply = request && (await demoScript(request));
  if (typeof reply !== "object") throw new Error("The demo gave no detailed reply.");
  return reply;
}

test.each(["hello", "think", "slow", "ask", "run ls"])(
  "the reply to %s says that no model is involved",
  async (prompt) => {
    expect((await demo(user(text(prompt)))).text).toMatch(/scripted demo.*No model is involved/);
  },
);

test("only what the person typed counts as an earlier prompt", async () => {
  const reply = await demo(
    user(text("<system-reminder>context</system-reminder>"), text("first\nwords")),
    assistant(text("ok")),
    user(text("[Request interrupted by user]"), text("second")),
  );
  expect(reply.text).toContain("> second\n\nI was sent 1 earlier prompt. The first was:\n\n> first words");
});

test("think thinks, and slow is longer and slower than other replies", async () => {
  const [think, slow] = [await demo(user(text("Think"))), await demo(user(text("slow")))];
  expect(think.thinking).toContain("scripted");
  expect(slow.chunkDelayMs).toBeGreaterThan(10 * (think.chunkDelayMs ?? 0));
  expect(slow.text?.length).toBeGreaterThan(think.text?.length ?? 0);
});

test("a tool that is not offered is not called", async () => {
  const reply = await demo(user(text("run ls")));
  expect([reply.toolCalls, reply.text]).toEqual([undefined, expect.stringContaining("does not offer the Bash tool")]);
});

test("output with a code fence stays inside its own", async () => {
  const reply = await demo(
    user(text("run x")),
    assistant(call("a")),
    user(result("a", { content: "```", is_error: true })),
  );
  expect(reply.text).toContain("The tool failed:\n\n````\n```\n````");
});
