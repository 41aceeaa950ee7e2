import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { type ScriptedApi, startScriptedApi } from "./index.ts";
import { assistant, call, post, postMessages, result, text, user, verdict } from "./wire.fixture.ts";

let api: ScriptedApi;
beforeEach(async () => {
  api = await startScriptedApi();
});
afterEach(() => api.close());

async function said(...messages: object[]): Promise<string | undefined> {
  const response = await postMessages(api, messages.length > 0 ? { messages } : {});
  return ((await response.json()) as { content?: { text: string }[] }).content?.[0]?.text;
}

async function streamed(): Promise<string> {
  return (await postMessages(api, { stream: true })).text();
}

/** Reads a stream until `marker` has arrived, and leaves it open. */
async function readUntil(marker: string): Promise<{ seen: string; rest: Promise<unknown> }> {
  const { body } = await postMessages(api, { stream: true });
  if (!body) throw new Error("The response has no body.");
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let seen = "";
  while (!seen.includes(marker)) seen += (await reader.read()).value ?? marker;
  const drain = async (): Promise<string> => ((await reader.read()).done ? "ended" : drain());
  return { seen, rest: drain().catch(() => "broken") };
}

describe("replies", () => {
  test("the queue comes first, then the newest script, then older ones, then the default", async () => {
    api.use(({ prompt }) => (prompt === "other" ? undefined : "older"));
    api.use(async ({ prompt }) => (prompt === "new" ? "newer" : undefined));
    api.next("queued");
    const replies: unknown[] = [];
    for (const prompt of ["new", "new", "old", "other"]) replies.push(await said(user(text(prompt))));
    expect(replies).toEqual(["queued", "newer", "older", "You said: other"]);
  });

  test("the default cuts a prompt on code points and answers results with Done", async () => {
    expect(await said(user(text("😀".repeat(201))))).toBe(`You said: ${"😀".repeat(200)}`);
    expect(await said(user(text("hi")), assistant(call("a")), user(result("a")))).toBe("Done.");
  });

  test("a refused request uses no queued reply", async () => {
    api.next("kept");
    expect([await said(user(text(""))), await said()]).toEqual([undefined, "kept"]);
  });

  test("a script that throws gives a 500 that names the cause", async () => {
    api.use(() => Promise.reject(new Error("typo")));
    expect(await verdict(postMessages(api, {}))).toBe("500 The script failed: Error: typo");
    expect(api.requests[0]?.status).toBe(500);
  });

  test("text streams by word, and huge text in a bounded number of chunks", async () => {
    const huge = "word ".repeat(100_000);
    api.next({ text: "one two\nthree", chunkDelayMs: 1 }, huge);
    const chunks = async (): Promise<string[]> =>
      [...(await streamed()).matchAll(/"text_delta","text":("[^"]*")/g)].map(([, json = ""]) => JSON.parse(json));
    expect(await chunks()).toEqual(["one ", "two\n", "three"]);
    const many = await chunks();
    expect([many.length, many.join("") === huge]).toEqual([400, true]);
  });

  test("raw tool input is sent as it is", async () => {
    api.next({ toolCalls: [{ name: "Bash", id: "mine", rawInput: "{broken" }] });
    expect(await streamed()).toMatch(/"id":"mine".*"partial_json":"{broken".*"stop_reason":"tool_use"/s);
  });
});

describe("records", () => {
  const reminder = text("<system-reminder>context</system-reminder>");
  const opening = [user(reminder, text(" go ")), assistant(call("a", { input: { word: "plum" } }))];

  test("reminders are neither the prompt nor the end of the results", async () => {
    await said(...opening, user(result("a", { is_error: true }), reminder));
    expect(api.requests[0]).toMatchObject({
      prompt: "go",
      toolResults: [{ id: "a", text: "ok", isError: true }],
      text: expect.stringContaining('{"word":"plum"}\nok'),
    });
  });

  test("a fresh prompt after results leaves no results pending", async () => {
    await said(...opening, user(result("a"), text("next")));
    expect(api.requests[0]).toMatchObject({ prompt: "next", toolResults: [] });
  });

  test("probes and token counts are answered but not recorded", async () => {
    const count = await post(api, "/v1/messages/count_tokens", { model: "m", messages: [user(text("x".repeat(375)))] });
    expect(await count.json()).toEqual({ input_tokens: 100 });
    expect((await fetch(api.url, { method: "HEAD" })).status).toBe(200);
    expect(await verdict(post(api, "/v1/unknown", {}))).toMatch(/^404/);
    expect(api.requests).toEqual([]);
  });

  test("a body that is not JSON is refused and recorded", async () => {
    expect(await verdict(fetch(`${api.url}/v1/messages`, { method: "POST", body: "{" }))).toMatch(
      /^400 .*not valid JSON/,
    );
    expect(api.requests).toMatchObject([{ status: 400, bytes: 1 }]);
  });

  test("record: false keeps nothing", async () => {
    await api.close();
    api = await startScriptedApi({ record: false });
    expect([await said(), api.requests]).toEqual(["You said: hi", []]);
  });
});

describe("faults", () => {
  test("a scripted error has the vendor's shape and is no refusal", async () => {
    api.next({ error: { status: 429, retryAfter: 3 } });
    const response = await postMessages(api, { stream: true });
    expect([response.status, response.headers.get("retry-after")]).toEqual([429, "3"]);
    expect(await response.json()).toMatchObject({ type: "error", error: { type: "rate_limit_error" } });
    expect([api.requests[0]?.status, api.requests[0]?.refusal]).toEqual([429, undefined]);
  });

  test("a stall before the answer lasts until the server closes", async () => {
    api.next({ stall: "before" });
    const outcome = postMessages(api, {}).then(
      () => "answered",
      () => "broken",
    );
    await expect.poll(() => api.requests[0]?.status).toBe(200);
    expect(await said()).toBe("You said: hi");
    await api.close();
    expect(await outcome).toBe("broken");
  });

  test("a stall after the content leaves the block unfinished", async () => {
    api.next({ text: "one two", stall: "after" });
    const { seen, rest } = await readUntil("two");
    await api.close();
    expect(seen).not.toContain("content_block_stop");
    expect(await rest).toBe("broken");
  });

  test("a drop breaks the connection after the content", async () => {
    api.next({ text: "one two", breakOff: "drop" });
    const { seen, rest } = await readUntil("two");
    expect([seen.includes('"text":"two"'), await rest]).toEqual([true, "broken"]);
  });

  test("a stream can end with no stop event, or with an error event", async () => {
    api.next({ text: "one", breakOff: "end" }, { text: "one", breakOff: "error", error: { status: 500 } });
    expect(await streamed()).toMatch(/"text":"one"}}\n\n$/);
    expect(await streamed()).toMatch(/"text":"one"}}\n\nevent: error\n.*"api_error".*\n\n$/);
  });

  test.each(["drop", "end"] as const)("without streaming, %s cuts the body", async (breakOff) => {
    api.next({ text: "one", breakOff });
    await expect(said()).rejects.toThrow(breakOff === "drop" ? TypeError : SyntaxError);
  });

  test("without streaming, a mid-stream error is a plain error", async () => {
    api.next({ text: "one", breakOff: "error" });
    expect(await verdict(postMessages(api, {}))).toBe("529 Overloaded");
  });
});
