import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { limits } from "../../chat/limits.ts";
import { textMessage } from "../../chat/message.ts";
import { everyKind, startChat, type TestChat } from "./chat.fixture.ts";

describe.each(everyKind)("on %s", (api) => {
  test("the calls of a step run in order, and their results go back to the model", async () => {
    const chat = await startChat(api);
    const toolCalls = [
      { name: "Write", input: { file_path: "a.txt", content: "one\n" } },
      { name: "Edit", input: { file_path: "a.txt", old_string: "one", new_string: "two" } },
      { name: "Bash", input: { command: "cat a.txt" } },
    ];
    chat.api.next({ thinking: "A plan.", text: "Writing.", toolCalls }, "It says two.");

    expect(await chat.send("Make a file.")).toEqual({ status: "done", reply: "It says two." });
    expect(chat.lastRequest.toolResults.map(({ text }) => text)).toEqual([
      expect.stringContaining("Created"),
      expect.stringContaining("Replaced 1"),
      "two",
    ]);
    expect(chat.lastRequest.tools).toEqual([
      "Read",
      "Write",
      "Edit",
      "Grep",
      "Glob",
      "Bash",
      "TodoWrite",
      "ExitPlanMode",
    ]);
    expect(chat.messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "tool", "tool", "assistant"]);
    expect(chat.messages[1]?.blocks.map(({ type }) => type)).toEqual([
      "thinking",
      "text",
      ...toolCalls.map(() => "tool_call"),
    ]);
  });

  test("events come in order, and a reply is recorded before its tools run", async () => {
    const chat = await startChat(api);
    let recordedWhenAsked: string | undefined;
    chat.answer = () => {
      recordedWhenAsked = chat.messages.at(-1)?.role;
      return { decision: "allow" };
    };
    chat.api.next({ text: "Looking.", toolCalls: [{ name: "Bash", input: { command: "touch a" } }] }, "Done.");
    await chat.send("Go.");

    const types = chat.events.map(({ type }) => type).filter((type, at, all) => type !== all[at - 1]);
    expect(types.join(" ")).toBe(
      "confirmed records requesting responding delta calling usage records stepped records requesting delta usage records ended",
    );
    expect(chat.events[0]).toEqual({ type: "confirmed", sessionId: chat.sessionId });
    expect(chat.events.flatMap((event) => (event.type === "delta" ? event.text : [])).join("")).toBe("Looking.Done.");
    expect(recordedWhenAsked).toBe("assistant");
  });

  test("usage tells cached input from the rest", async () => {
    const chat = await startChat(api);
    await chat.send("words ".repeat(3000));
    await chat.send("More.");
    const [first, second] = chat.events.filter((event) => event.type === "usage");
    expect(second).toMatchObject({ model: chat.settings.model.id, main: true });
    expect(first?.tokens.cacheReadTokens).toBe(0);
    expect(second?.tokens.cacheReadTokens).toBeGreaterThan(second?.tokens.inputTokens ?? Number.NaN);
  });

  test("a stop keeps the partial reply, and the next turn sends it", async () => {
    const chat = await startChat(api);
    chat.api.next({ thinking: "Hm.", text: "Half", stall: "after" });
    const outcome = chat.send("Go.");
    await expect.poll(() => chat.events.some((event) => event.type === "delta" && event.text === "Half")).toBe(true);
    chat.session?.interrupt();

    expect(await outcome).toEqual({ status: "stopped", clean: true });
    expect(await chat.send("Again.")).toMatchObject({ status: "done" });
    expect(chat.lastRequest.text).toBe("Go.\nHalf\nAgain.");
  });

  test("an unknown tool and arguments that do not fit go back as errors", async () => {
    const chat = await startChat(api);
    expect(await chat.call("web.search", {})).toContain("There is no tool web.search");
    expect(await chat.call("Read", { path: "a.txt" })).toContain("file_path");
    expect(chat.messages.at(-2)?.blocks).toMatchObject([{ isError: true }]);
  });

  test("a question goes out alone, without tools", async () => {
    const chat = await startChat(api);
    const question = {
      model: chat.settings.model,
      account: null,
      text: "Sum up.",
      signal: new AbortController().signal,
    };
    expect(await chat.runtime.complete(question)).toMatchObject({ text: "You said: Sum up." });
    expect(chat.lastRequest).toMatchObject({ tools: [], system: "", text: "Sum up." });
    chat.api.next({ error: { status: 401 } });
    await expect(chat.runtime.complete(question)).rejects.toMatchObject({ failure: { kind: "authentication" } });
  });

  test("a key in the server's environment is never used", async () => {
    const chat = await startChat(api);
    for (const name of ["OPENAI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"]) vi.stubEnv(name, "not-for-this-provider");
    onTestFinished(() => void vi.unstubAllEnvs());
    chat.provider.apiKey = undefined;
    await chat.send("Go.");
    expect(chat.lastRequest.apiKey ?? "").not.toContain("not-for-this-provider");
  });
});

test.each([
  ["chat", { reasoning_effort: "high" }],
  ["responses", { store: false, reasoning: { effort: "high" } }],
  ["gemini", { generationConfig: { thinkingConfig: { thinkingLevel: "high" } } }],
] as const)("the thinking level reaches %s", async (api, body) => {
  const chat = await startChat(api);
  chat.thinking = "high";
  await chat.send("Think.");
  expect(chat.lastRequest.body).toMatchObject(body);
});

/** An ended process that nobody has collected yet has no environment. */
function isRunning(pid: string): boolean {
  try {
    return readFileSync(`/proc/${pid}/environ`).length > 0;
  } catch {
    return false;
  }
}

async function startedChild(chat: TestChat): Promise<string> {
  const pid = (): string => readFileSync(join(chat.folder, "pid"), "utf8").trim();
  await expect.poll(() => isRunning(pid())).toBe(true);
  return pid();
}

describe.runIf(process.platform === "linux")("commands", () => {
  const detachedChild = "setsid sh -c 'echo $$ > pid; exec sleep 60' &";

  test("a stop ends a command with its children, and answers the calls that never ran", async () => {
    const chat = await startChat();
    const toolCalls = [`${detachedChild} wait`, "touch late"].map((command) => ({ name: "Bash", input: { command } }));
    chat.api.next({ toolCalls });
    const outcome = chat.send("Go.");
    const pid = await startedChild(chat);
    chat.session?.interrupt();

    expect(await outcome).toEqual({ status: "stopped", clean: true });
    await expect.poll(() => isRunning(pid)).toBe(false);
    expect(existsSync(join(chat.folder, "late"))).toBe(false);
    await chat.send("Again.");
    expect(chat.lastRequest.text).toMatch(/stopped the command.*before this call ran/s);
  });

  test("a child in the background outlives its turn, and ends with the session", async () => {
    const chat = await startChat();
    expect(await chat.call("Bash", { command: `${detachedChild} echo started` })).toBe("started");
    const pid = await startedChild(chat);
    await chat.restart();
    await expect.poll(() => isRunning(pid)).toBe(false);
  });
});

test("a stop while an approval is pending runs nothing", async () => {
  const chat = await startChat();
  chat.answer = () => null;
  chat.api.next({ toolCalls: [{ name: "Write", input: { file_path: "a", content: "" } }] });
  const outcome = chat.send("Go.");
  await expect.poll(() => chat.asked).toHaveLength(1);
  chat.session?.interrupt();
  expect(await outcome).toEqual({ status: "stopped", clean: true });
  expect(existsSync(join(chat.folder, "a"))).toBe(false);
  expect(chat.api.requests).toHaveLength(1);
});

test("a closed session emits nothing more", async () => {
  const chat = await startChat();
  chat.api.next({ text: "Half", stall: "after" });
  void chat.send("Go.");
  await expect.poll(() => chat.events.at(-1)?.type).toBe("delta");
  const emitted = chat.events.length;
  await chat.restart();
  await chat.send("Again.");
  expect(chat.events[emitted]?.type).toBe("confirmed");
  expect(chat.events.filter(({ type }) => type === "ended")).toHaveLength(1);
});

test("a model that repeats itself is stopped, and one that takes 250 honest steps is not", async () => {
  const chat = await startChat();
  const glob = (pattern: string) => ({ toolCalls: [{ name: "Glob", input: { pattern } }] });
  let steps = 0;
  chat.api.use(() => {
    // The earlier steps are forgotten, or the bytes sent would grow with the square of their number.
    if (steps % 10 === 9) chat.log = chat.log.slice(0, 2);
    return steps++ < 250 ? glob(`${steps}`) : "All done.";
  });
  expect(await chat.send("Work.")).toEqual({ status: "done", reply: "All done." });

  const looping = await startChat();
  looping.api.use(() => glob("*"));
  expect(await looping.send("Go.")).toMatchObject({ failure: { kind: "loop" } });
  expect(looping.api.requests).toHaveLength(limits.repeatedSteps + 2);
});

describe("a long chat", () => {
  const longTurn = [textMessage("user", "old ".repeat(10_000)), textMessage("assistant", "Noted.")];
  const addLongTurn = (chat: TestChat): void => chat.addTurn(...longTurn.map((message) => ({ message })));

  test("is summarised before a request that would not fit", async () => {
    const chat = await startChat();
    chat.settings.model.contextTokens = 8000;
    addLongTurn(chat);
    expect(await chat.send("Go.")).toMatchObject({ status: "done" });
    expect(chat.summaries).toEqual(["oldest"]);
    expect(chat.api.requests.map(({ text }) => text)).toEqual([
      expect.stringMatching(/^(?!.*old).*The gist so far.*Go\.$/s),
    ]);
  });

  test.each(everyKind)("is summarised when %s says that it is too long", async (api) => {
    const chat = await startChat(api, 8000);
    addLongTurn(chat);
    expect(await chat.send("Go.")).toMatchObject({ status: "done" });
    expect(chat.api.requests.map(({ status }) => status)).toEqual([400, 200]);
  });

  test("fails as too long when the prompt alone is", async () => {
    const chat = await startChat("chat", 8000);
    chat.settings.model.contextTokens = 8000;
    expect(await chat.send("new ".repeat(10_000))).toMatchObject({ failure: { kind: "too_long" } });
    expect(chat.api.requests).toHaveLength(1);
  });

  test("/compact summarises all of it, and reaches no model", async () => {
    const chat = await startChat();
    addLongTurn(chat);
    expect(await chat.send("/compact")).toEqual({ status: "done", reply: "" });
    await chat.send("Go.");
    expect(chat.summaries).toEqual(["all"]);
    expect(chat.api.requests.map(({ text }) => text)).toEqual([expect.stringMatching(/^(?!.*compact).*The gist/s)]);
  });

  test("/clear hides it from the model, and the log keeps it", async () => {
    const chat = await startChat();
    addLongTurn(chat);
    await chat.send("/clear");
    await chat.send("Go.");
    expect(chat.api.requests.map(({ text }) => text)).toEqual(["Go."]);
    expect(chat.messages.slice(0, 2)).toEqual(longTurn);
  });
});
