import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Block, type Message, textMessage } from "../../chat/message.ts";
import { entriesOf, image, nastyTurns, png } from "../../continuity/histories.fixture.ts";
import { everyApi, everyKind, startChat, type TestChat, wireOf } from "./chat.fixture.ts";

const thoughtfulCall = {
  thinking: "Own thought.",
  text: "Looking.",
  toolCalls: [{ name: "Glob", input: { pattern: "*" } }],
};

function expectOnlyAppended(requests: TestChat["api"]["requests"]): void {
  const wires = requests.map(wireOf);
  for (const [at, earlier] of wires.slice(0, -1).entries())
    expect(wires[at + 1]?.slice(0, earlier.length)).toEqual(earlier);
  expect(requests.map(({ refusal }) => refusal)).toEqual(requests.map(() => undefined));
}

/** As Claude's runtime records a turn: one entry for each block, with a result ahead of the reply's last call. */
function addClaudeTurn(chat: TestChat): void {
  chat.attach(png, "image/png");
  const [first, second] = ["toolu_01A09q90qw90lq917835lq9", "toolu_01B09q90qw90lq917835lq9"] as const;
  const said = (block: Block): Message => ({ role: "assistant", blocks: [block], model: "claude/claude-sonnet-4-5" });
  const messages: Message[] = [
    textMessage("user", "What is in there?"),
    said({ type: "thinking", text: "Foreign thought." }),
    said({ type: "tool_call", id: first, name: "Bash", input: { command: "ls" } }),
    said({ type: "tool_call", id: second, name: "Read", input: { file_path: "shot.png" } }),
    { role: "tool", blocks: [{ type: "tool_result", callId: second, content: [image], isError: false }] },
    {
      role: "tool",
      blocks: [{ type: "tool_result", callId: first, content: [{ type: "text", text: "shot.png" }], isError: false }],
    },
    said({ type: "text", text: "A screenshot." }),
  ];
  const native = { runtime: "claude", json: '{"signature":"foreign-signature"}' };
  const subagent = { message: textMessage("assistant", "A subagent's aside."), parentCallId: first };
  chat.addTurn(...messages.map((message) => ({ message, native })), subagent, { native });
}

describe.each(everyApi)("on %s", (api) => {
  test("Claude's calls and results arrive as calls and results, without its thinking", async () => {
    const chat = await startChat(api);
    addClaudeTurn(chat);
    expect(await chat.send("And now?")).toMatchObject({ status: "done" });

    const blocks = chat.lastRequest.messages.flatMap((message) => message.blocks);
    expect(blocks.filter(({ type }) => type === "tool_call")).toMatchObject([
      { name: "Bash", input: { command: "ls" } },
      { name: "Read" },
    ]);
    expect(blocks.filter(({ type }) => type === "tool_result")).toMatchObject([{ text: "shot.png" }, {}]);
    const body = JSON.stringify(chat.lastRequest.body);
    expect(body).toContain(`${api === "gemini" ? '"data":"' : "data:image/png;base64,"}${png.toString("base64")}`);
    expect(body).not.toMatch(/foreign|aside/i);
  });

  test("each request only adds to the last, across restarts, excursions and changed instructions", async () => {
    const chat = await startChat(api);
    chat.write("CLAUDE.md", "Use tabs.");
    chat.api.next(thoughtfulCall, { thinking: "More.", text: "Nothing." }, thoughtfulCall);
    await chat.send("One.");
    await chat.restart();
    addClaudeTurn(chat);
    chat.write("CLAUDE.md", "Use spaces.");
    chat.instructions = "Changed.";
    await chat.send("Two.");
    chat.settings.permissions = "plan";
    chat.api.next({ error: { status: 500 } });
    await chat.send("Three.");
    await chat.send("Four.");

    expect(chat.api.requests).toHaveLength(6);
    expectOnlyAppended(chat.api.requests);
    expect(chat.lastRequest.text.match(/Use spaces|Plan mode is on/g)).toEqual(["Use spaces", "Plan mode is on"]);
  });

  test("any history is accepted, and keeps its bytes when the chat goes on", async () => {
    const chat = await startChat(api);
    chat.attach(png, "image/png");
    const property = fc.asyncProperty(nastyTurns, fc.boolean(), async (turns, vision) => {
      chat.log = entriesOf(turns);
      chat.settings.model.vision = vision;
      chat.api.next(thoughtfulCall);
      expect(await chat.send("Go on.")).toEqual({ status: "done", reply: "Done." });
      expectOnlyAppended(chat.api.requests.slice(-2));
      const body = JSON.stringify(chat.lastRequest.body);
      expect(body).not.toMatch(/(?<!\\)\\ud[89a-f]/);
      if (!vision) expect(body).not.toContain(png.toString("base64"));
    });
    await fc.assert(property, { seed: 3 + everyApi.indexOf(api), numRuns: 15 });
  });
});

test.each([
  ["responses", /"encrypted_content":"/],
  ["gemini", /"thoughtSignature":"(?!skip)/],
  ["deepseek", /"reasoning_content":"Own thought/],
] as const)("reasoning goes back to %s, and to no other provider", async (api, own) => {
  const chat = await startChat(api);
  chat.api.next(thoughtfulCall);
  await chat.send("One.");
  await chat.restart();
  await chat.send("Two.");
  expect(JSON.stringify(chat.lastRequest.body)).toMatch(own);

  await chat.restart();
  chat.provider.name = "another";
  expect(await chat.send("Three.")).toMatchObject({ status: "done" });
  expect(JSON.stringify(chat.lastRequest.body)).not.toMatch(own);
  expect(JSON.stringify(chat.lastRequest.body)).not.toContain("Own thought");
});

test("Gemini 3 is told to skip the signature of a call that it did not make", async () => {
  const chat = await startChat("gemini");
  addClaudeTurn(chat);
  await chat.send("Go.");
  expect(JSON.stringify(chat.lastRequest.body)).toContain('"thoughtSignature":"skip_thought_signature_validator"');
});

test.each(["responses", "gemini"] as const)(
  "reasoning that %s cannot read any more is dropped for good",
  async (api) => {
    const chat = await startChat(api);
    chat.api.next(thoughtfulCall);
    await chat.send("One.");
    for (const { native } of chat.log) {
      if (native)
        native.json = native.json.replace(/("(?:reasoningEncryptedContent|thoughtSignature)":")[^"]+/g, "$1stale");
    }
    expect(await chat.send("Two.")).toMatchObject({ status: "done" });
    await chat.send("Three.");
    expect(chat.api.requests.map(({ status }) => status)).toEqual([200, 200, 400, 200, 200]);
    expectOnlyAppended(chat.api.requests.slice(-2));
  },
);

test("a damaged native record falls back on its message", async () => {
  const chat = await startChat("responses");
  chat.api.next(thoughtfulCall);
  await chat.send("One.");
  for (const { native } of chat.log) if (native) native.json = native.json.slice(0, 20);
  expect(await chat.send("Two.")).toMatchObject({ status: "done" });
  expect(chat.lastRequest.text).toContain("Looking.");
});

test("the system prompt holds the folder and its instructions, but no file from outside it", async () => {
  const chat = await startChat();
  chat.instructions = "Answer in French.";
  chat.write("AGENTS.md", "\ufeffRun the linter.");
  chat.write("../secret", "A secret.");
  symlinkSync("../secret", join(chat.folder, "CLAUDE.md"));
  await chat.send("Go.");
  for (const part of [chat.folder, "\nRun the linter.", "Answer in French."])
    expect(chat.lastRequest.system).toContain(part);
  expect(chat.lastRequest.system).not.toContain("A secret.");
});

test("a change of instruction files is told again once a summary has hidden it", async () => {
  const chat = await startChat();
  await chat.send("One.");
  chat.write("AGENTS.md", "Run the linter.");
  await chat.send("Two.");
  await chat.send("/compact");
  await chat.send("Three.");
  expect(chat.lastRequest.text).toMatch(/^(?!.*Two).*Run the linter/s);
  expect(chat.lastRequest.system).toBe(chat.api.requests[0]?.system);
});

test("a refused history goes as prose to that model alone, and stays so", async () => {
  const chat = await startChat();
  addClaudeTurn(chat);
  chat.from = "prose";
  await chat.send("Two.");
  expect(chat.lastRequest.text).toMatch(/\[Called Bash with \{"command":"ls"\}\].*Two\.$/s);
  expect(chat.lastRequest.text.match(/Two\./g)).toHaveLength(1);
  expect(chat.session?.written.bytes).toBeGreaterThan(100);

  chat.from = "log";
  await chat.restart();
  await chat.send("Three.");
  expect(chat.session?.written).toEqual({ messages: 0, bytes: 0, transcriptHash: "" });
  expectOnlyAppended(chat.api.requests);
  await chat.restart("responses");
  await chat.send("Four.");
  expect(chat.lastRequest.text).not.toContain("[Called");
});

test.each(everyKind)("%s gets a text file as text, a PDF if it takes one, and a note for a lost file", async (api) => {
  const chat = await startChat(api);
  const pdf = "%PDF-1.4 tiny";
  const files = [chat.attach("a,b\n1,2", "text/csv", "table.csv"), chat.attach(pdf, "application/pdf", "paper.pdf")];
  expect(await chat.send("Look.", [...files, { ...image, name: "lost.png" }])).toMatchObject({ status: "done" });
  expect(chat.lastRequest.text).toContain('<file name="table.csv">\na,b\n1,2\n</file>');
  expect(chat.lastRequest.text).toContain("[File lost.png");
  expect(JSON.stringify(chat.lastRequest.body).includes(btoa(pdf))).toBe(api !== "chat");
});
