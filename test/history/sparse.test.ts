import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { readHead, readMessages } from "../../src/history/reading/whole-file.ts";
import { startInstallation } from "../harness/index.ts";
import { insertRows, openOpencode } from "./agents.ts";
import { claudeSession, importPath, lines, save } from "./transcripts.ts";

// These files have short ids, and only the fields that each format cannot do without.

let it = null;
beforeAll(async () => {
  it = await startInstallation();
});
afterAll(() => it.close());

const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

/** Gives each new chat's messages, and the input tokens that the import added to the totals. */
async function imported(folder) {
  const counted = async () => (await it.get("/api/stats")).total.inputTokens;
  const before = await counted();
  const { chats, missing, damage } = await importPath(it, folder);
  expect([missing, damage]).toEqual([[], []]);
  const shown = await Promise.all(chats.map(async (chat) => lines(await it.messages(chat)).join(" | ")));
  return { chats, shown: shown.sort(), tokens: (await counted()) - before };
}

test("a reply with a short id counts once for each request that it answered", async () => {
  const file = (id, requestId) =>
    claudeSession()
      .exchange("hi", "ok", { id, requestId, usage: { input_tokens: 1000 } })
      .text();
  expect((await imported(it.folder({ a: file("m1", "r1"), b: file("m1", "r1") }))).tokens).toBe(1000);
  expect((await imported(it.folder({ a: file("msg_1", "r2"), b: file("msg_1", "r3") }))).tokens).toBe(2000);
});

test("a message under a type that is not known is reported as missing", async () => {
  const session = claudeSession().exchange("hi", "ok", { type: "Assistant" });
  expect((await importPath(it, save(it.folder(), "chat", session))).missing).toMatchObject([{ replies: 1 }]);
});

const used = (requests) => ({ input_tokens: 1000 * requests, output_tokens: 10 * requests });
test.each([
  ["only its own usage", () => ({ last_token_usage: used(1) })],
  ["only the total", (requests) => ({ total_token_usage: used(requests) })],
  ["a total that starts anew", () => ({ last_token_usage: used(1), total_token_usage: used(1) })],
])("a Codex request with %s counts once in a fork and its parent", async (name, infoAfter) => {
  const rollout = (header, text, info) =>
    jsonLines([
      { type: "session_meta", payload: header },
      { type: "response_item", payload: { type: "message", role: "user", content: [{ text: "go" }] } },
      { type: "response_item", payload: { type: "message", role: "assistant", content: [{ text }] } },
      { type: "event_msg", payload: { type: "token_count", info } },
    ]);
  const history_base = { thread_id: name, end_ordinal_exclusive: 4 };
  const parent = rollout({ id: name }, "one", infoAfter(1));
  const fork = rollout({ id: `${name} fork`, forked_from_id: name, history_base }, "two", infoAfter(2));
  expect(await imported(it.folder({ parent, fork }))).toMatchObject({
    shown: ["user: go | assistant: one", "user: go | assistant: one | user: go | assistant: two"],
    tokens: 2000,
  });
});

test("a message that Gemini CLI writes again has its last text and usage, and a later title is taken", async () => {
  const reply = (id, content, more) => ({ id, type: "gemini", model: "gemini-3.8-flash", content, ...more });
  const toolCalls = [{ id: "c", name: "ls", result: [{ functionResponse: { response: { output: "a.txt" } } }] }];
  const session = jsonLines([
    { sessionId: "again", projectHash: "h" },
    { id: "1", type: "user", content: "lok" },
    { id: "1", type: "user", content: "look" },
    reply("2", "Loo", { toolCalls }),
    reply("2", "Looking.", { toolCalls, tokens: { input: "1000" } }),
    reply("3", "Se", { tokens: { input: 1 } }),
    reply("3", "Seen.", { tokens: { input: 1000 } }),
    reply("4", ""),
  ]);
  const folder = it.folder({ session });
  const { chats, shown, tokens } = await imported(folder);
  expect(shown).toEqual(["user: look | assistant: Looking. | assistant: ls(c) | tool: c=a.txt | assistant: Seen."]);
  expect(tokens).toBe(2000);
  for (const record of [reply("4", "Late."), { $set: { summary: "A look" } }]) {
    appendFileSync(join(folder, "session"), jsonLines([record]));
    await imported(folder);
  }
  expect(lines(await it.messages(chats[0])).at(-1)).toBe("assistant: Late.");
  expect((await it.get(`/api/chats/${chats[0].id}`)).title).toBe("A look");
});

test("opencode's records need no ids, times or other columns, and a rename arrives by itself", async () => {
  const tokens = { input: 1000 };
  const call = { type: "tool", tool: "bash", callID: "c", state: { status: "completed", output: "a.txt" } };
  const messages = [
    { info: { role: "user" }, parts: [{ type: "text", text: "look" }] },
    { info: { role: "assistant" }, parts: [call, { type: "step-finish", tokens }] },
    { info: { role: "assistant", tokens }, parts: [{ type: "text", text: "Seen." }] },
    { info: { role: "system" }, parts: [{ type: "text", text: "Odd." }] },
  ];
  const shown = ["user: look | assistant: bash(c) | tool: c=a.txt | assistant: Seen. | notice: Odd."];
  const exported = JSON.stringify({ info: { id: "ses_1" }, messages });
  expect(await imported(it.folder({ exported }))).toMatchObject({ shown, tokens: 2000 });

  const path = join(it.folder(), "opencode.db");
  const rows = messages.flatMap(({ info, parts }, at) => [
    { table: "message", id: `msg_${at}`, session_id: "ses_2", data: info },
    ...parts.map((data, index) => ({ table: "part", id: `prt_${at}${index}`, message_id: `msg_${at}`, data })),
  ]);
  const database = openOpencode(path, [{ table: "session", id: "ses_2", title: "Old" }, ...rows]);
  const first = await imported(path);
  expect(first).toMatchObject({ shown, tokens: 2000 });
  insertRows(database, [{ table: "session", id: "ses_2", title: "New" }]);
  database.close();
  await imported(path);
  expect((await it.get(`/api/chats/${first.chats[0].id}`)).title).toBe("New");
});

test("pi's first version is read in the order of its lines, and an unknown role is shown", async () => {
  const messages = [
    { role: "user", content: "old" },
    { role: "assistant", content: [{ type: "text", text: "Gone." }], usage: { input: 1000 } },
    { role: "user", content: "plum" },
    { role: "reminder", content: "Odd." },
  ];
  const session = jsonLines([
    { type: "session", id: "first", cwd: "/no/shop" },
    ...messages.map((message) => ({ type: "message", message })),
    { type: "compaction", summary: "So far.", firstKeptEntryIndex: 3 },
  ]);
  const { chats, shown, tokens } = await imported(it.folder({ session }));
  expect([shown, tokens]).toEqual([
    ["user: old | assistant: Gone. | user: plum | notice: Odd. | summary: So far."],
    1000,
  ]);
  await it.say(chats[0], "go on", { model: "other/scripted" });
  expect(it.lastRequest.text.match(/Gone\.|So far\.|plum|Odd\./g)).toEqual(["So far.", "plum"]);
});

test("a file of one object gives its messages one by one, wherever a piece of it ends", async () => {
  for (const padding of [0, 1]) {
    const messages = [{ text: `${"x".repeat(padding)}${'"'.repeat(limits.readBytes)}]}` }, { messages: [{}] }];
    const path = save(it.folder(), "one.json", JSON.stringify({ before: [{}], messages, after: 1 }));
    const [found, damage] = [[], []];
    for await (const message of readMessages(path, damage)) found.push(message);
    expect([found, damage]).toEqual([messages, []]);
    expect((await readHead(path)).head).toEqual({ before: [{}], after: 1 });
  }
});
