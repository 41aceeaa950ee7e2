import { expect, test } from "vitest";
import { textMessage } from "../../chat/message.ts";
import { startChat, type TestChat } from "./chat.fixture.ts";
import { streamCases } from "./stream-cases.fixture.ts";

const named = streamCases.map((each) => [each.sends, each] as const);

function firstReply(chat: TestChat): { text: string; thinking: string; calls: unknown[] } {
  const blocks = chat.messages.find(({ role }) => role === "assistant")?.blocks ?? [];
  const said = (type: string): string =>
    blocks.map((block) => (block.type === type && "text" in block ? block.text : "")).join("");
  const calls = blocks.flatMap((block) => (block.type === "tool_call" ? [block.input] : []));
  return { text: said("text"), thinking: said("thinking"), calls };
}

test.each(named.filter(([, { fails }]) => !fails))("a reply is read when a server sends %s", async (_, right) => {
  const { api, raw, text = "", thinking = "", calls = [], usage = {}, costUsd, notice } = right;
  const chat = await startChat(api);
  chat.api.next({ raw });

  expect(await chat.send("Go.")).toMatchObject({ status: "done" });
  expect(firstReply(chat)).toEqual({ text, thinking, calls });
  expect(chat.lastRequest.toolResults).toHaveLength(calls.length);
  const reported = chat.events.find((event) => event.type === "usage");
  expect(reported).toMatchObject({ tokens: usage });
  expect(reported?.costUsd).toBe(costUsd);
  expect(chat.messages.filter(({ role }) => role === "notice")).toEqual(notice ? [textMessage("notice", notice)] : []);
});

test.each(named.filter(([, { fails }]) => fails && fails[0] !== "too_long"))(
  "a request fails with its cause when a server sends %s",
  async (_, { api, raw, fails: [kind, detail = ""] = [] }) => {
    const chat = await startChat(api);
    chat.api.use(() => ({ raw }));

    expect(await chat.send("Go.")).toMatchObject({ failure: { kind, detail: expect.stringContaining(detail) } });
    expect(firstReply(chat).calls).toEqual([]);
  },
);

test.each(named.filter(([, { fails }]) => fails?.[0] === "too_long"))(
  "a summary and a second try follow when a server sends %s",
  async (_, { api, raw }) => {
    const chat = await startChat(api);
    chat.addTurn({ message: textMessage("user", "Earlier.") }, { message: textMessage("assistant", "Yes.") });
    chat.api.next({ raw }, "It fits.");

    expect(await chat.send("Go.")).toMatchObject({ status: "done" });
    expect(chat.api.requests.map(({ text }) => text.includes("The gist so far."))).toEqual([false, true]);
  },
);

test("thinking goes back to its own model in the form that it came in, and to no other", async () => {
  const chat = await startChat();
  const toolCalls = [{ name: "Glob", input: { pattern: "*" }, id: "call_0" }];
  const call = { index: 0, id: "call_0", function: { name: "Glob", arguments: '{"pattern":"*"}' } };
  const choices = [{ delta: { reasoning: "Second.", tool_calls: [call] }, finish_reason: "tool_calls" }];
  chat.api.next(
    { text: "<thought>First.</thought>Looking.", toolCalls },
    { raw: { body: `data: ${JSON.stringify({ choices })}\n\n` } },
    "<think>Third.</think>None.",
  );
  await chat.send("Go.");
  await chat.restart();
  await chat.send("Again.");

  const { messages } = chat.lastRequest.body as { messages: { role: string }[] };
  const tool_calls = expect.any(Array);
  expect(messages.filter(({ role }) => role === "assistant")).toEqual([
    { role: "assistant", content: "<thought>\nFirst.\n</thought>\n\nLooking.", tool_calls },
    { role: "assistant", content: null, reasoning: "Second.", tool_calls },
    { role: "assistant", content: "None." },
  ]);
  await chat.restart("deepseek");
  await chat.send("Again.");
  expect(JSON.stringify(chat.lastRequest.body)).not.toMatch(/First|Second|Third|<think>/);
});
