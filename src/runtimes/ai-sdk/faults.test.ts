import { describe, expect, onTestFinished, test, vi } from "vitest";
import { limits } from "../../chat/limits.ts";
import { textOf } from "../../chat/message.ts";
import type { Reply } from "../../testing/index.ts";
import type { FailureKind } from "../failure.ts";
import { everyKind, startChat, type TestChat } from "./chat.fixture.ts";

function shortenStall(): void {
  const stall = vi.spyOn(limits, "streamStallMs", "get").mockReturnValue(300);
  onTestFinished(() => stall.mockRestore());
}

async function expectUsableEverywhere(chat: TestChat): Promise<void> {
  vi.restoreAllMocks();
  for (const api of everyKind) {
    await chat.restart(api);
    expect(await chat.send("Again.")).toMatchObject({ status: "done" });
    expect(chat.lastRequest.text).toContain("Shown");
  }
}

describe.each(everyKind)("on %s", (api) => {
  test.each<[string, Exclude<Reply, string>, FailureKind[]]>([
    ["stalls", { stall: "after" }, ["timeout"]],
    ["loses its connection", { breakOff: "drop" }, ["connection"]],
    ["just ends", { breakOff: "end" }, ["connection"]],
    ["ends in an error", { breakOff: "error", error: { status: 500, message: "Out of luck." } }, ["overload"]],
  ])("a reply that %s fails the turn, keeps its text and runs no tool", async (_, fault, kinds) => {
    const chat = await startChat(api);
    if (fault.stall) shortenStall();
    chat.api.next({
      thinking: "Hm.",
      text: "Shown",
      toolCalls: [{ name: "Bash", input: { command: "true" } }],
      ...fault,
    });

    const detail = expect.stringContaining(fault.error?.message ?? " ");
    expect(await chat.send("Go.")).toMatchObject({
      status: "failed",
      failure: { kind: expect.toBeOneOf(kinds), detail },
    });
    expect(chat.messages.map(({ blocks }) => textOf(blocks))).toEqual(["Go.", "Shown"]);
    expect(chat.asked).toEqual([]);
    expect(chat.api.requests).toHaveLength(1);
    await expectUsableEverywhere(chat);
  });

  test("broken arguments fail the turn with that cause", async () => {
    const chat = await startChat(api);
    chat.api.next({ text: "Shown", toolCalls: [{ name: "Bash", rawInput: '{"command": "tr' }] });
    expect(await chat.send("Go.")).toMatchObject({
      failure: { kind: "other", detail: expect.stringContaining("arguments") },
    });
    expect(chat.messages.at(-1)?.blocks).toEqual([{ type: "text", text: "Shown" }]);
    await expectUsableEverywhere(chat);
  });

  test.each<[number, string, FailureKind]>([
    [429, "Slow down.", "limit"],
    [401, "Wrong key.", "authentication"],
    [400, "API key not valid. Please pass a valid API key.", "authentication"],
    [503, "Busy.", "overload"],
    [400, "No tool output found for function call abc.", "rejected"],
    [400, "This model does not support thinking.", "other"],
    [404, "No such model.", "other"],
  ])("a %i saying %j is reported once as %s", async (status, message, kind) => {
    const chat = await startChat(api);
    chat.api.next({ error: { status, message, retryAfter: 7 } });
    const failure = { kind, detail: `${status} ${message}`, retryAfterMs: 7000 };
    expect(await chat.send("Go.")).toEqual({ status: "failed", failure });
    expect(chat.api.requests).toHaveLength(1);
    expect(chat.events.map(({ type }) => type)).not.toContain("responding");
  });

  test("a provider that is down is a failed connection", async () => {
    const chat = await startChat(api);
    await chat.api.close();
    expect(await chat.send("Go.")).toMatchObject({
      failure: { kind: "connection", detail: expect.stringContaining("ECONNREFUSED") },
    });
  });
});

test("silence after a tool's result is a timeout too", async () => {
  const chat = await startChat();
  shortenStall();
  chat.api.next({ toolCalls: [{ name: "Glob", input: { pattern: "*" } }] }, { stall: "before" });
  expect(await chat.send("Go.")).toMatchObject({ failure: { kind: "timeout" } });
});

test("a key that an error repeats is left out of it", async () => {
  const chat = await startChat();
  chat.api.next({ error: { status: 401, message: `Wrong key: ${chat.provider.apiKey}` } });
  expect(await chat.send("Go.")).toMatchObject({ failure: { detail: "401 Wrong key: [key]" } });
});
