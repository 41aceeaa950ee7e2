import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startInstallation } from "../harness/index.ts";
import { claudeSession, fixtures, importChat, importPath, lines, save } from "./transcripts.ts";

let it = null;
beforeAll(async () => {
  it = await startInstallation();
});
afterAll(() => it.close());

const shown = async (session) => lines(await it.messages(await importChat(it, session)));
const branchesOf = async (chat) => (await it.get(`/api/chats/${chat.id}/branches`)).items;
const turnsOf = async (chat) => (await it.get(`/api/chats/${chat.id}/turns`)).items.reverse();
const fixture = (name, id) => readFileSync(join(fixtures, name), "utf8").replace(/7d1c6a52|019d0000/g, id);

describe("Claude Code", () => {
  test("a chat keeps its thinking, both results of parallel calls, its title, times and usage", async () => {
    const chat = await importChat(it, fixture("claude-code.jsonl", "00000001"));
    expect(chat).toMatchObject({
      title: "Round the croissant prices",
      model: "claude/claude-sonnet-4-5",
      createdAt: "2026-03-01T10:00:01.000Z",
      updatedAt: "2026-03-01T10:00:07.000Z",
    });
    expect(lines(await it.messages(chat)).slice(1, -1)).toEqual([
      "assistant: Probably floating point.",
      "assistant: Read(toolu_1)",
      "assistant: Grep(toolu_2)",
      "tool: toolu_1=export const croissant = 2.1 * 1.19;",
      "tool: toolu_2=No matches found",
    ]);
    const usage = {
      inputTokens: 20,
      cacheReadTokens: 2000,
      cacheWriteTokens: 400,
      outputTokens: 70,
      contextTokens: 1210,
    };
    expect(await turnsOf(chat)).toMatchObject([
      { status: "done", origin: "user", usage, reply: expect.stringMatching(/^The price/) },
    ]);
    expect(await branchesOf(chat)).toHaveLength(1);
  });

  test.each([
    ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le"), "00000002"],
    ["big-endian UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(), "00000003"],
    ["a first line that is broken", (text) => `{"type":"summ\n${text}`, "00000004"],
    ["every record twice", (text) => text + text, "00000005"],
  ])("a file with %s reads the same", async (_, change, id) => {
    const messages = await shown(change(fixture("claude-code.jsonl", id)));
    expect(messages).toHaveLength(7);
    expect(messages[0]).toBe("user: Why does the café till show 2.4999 for a croissant?");
  });

  test("a file in Windows-1252 is imported with a report of where its text is wrong", async () => {
    const damageOf = async (content) => (await importPath(it, save(it.folder(), "chat.jsonl", content))).damage;
    const wrong = await damageOf(Buffer.from(fixture("claude-code.jsonl", "000000a1"), "latin1"));
    expect(JSON.stringify(wrong)).toContain("not UTF-8");
    expect(await damageOf(fixture("claude-code.jsonl", "000000a2").replace("é", "\ufffd"))).toEqual([]);
  });

  test("an edited prompt is a branch, and the edit is the current one", async () => {
    const session = claudeSession().exchange("one", "1");
    const fork = session.records.at(-1).uuid;
    session.exchange("two", "2").user("three", { parentUuid: fork });
    session.assistant("3");
    const chat = await importChat(it, session);
    expect(lines(await it.messages(chat))).toEqual(["user: one", "assistant: 1", "user: three", "assistant: 3"]);
    const [, left] = await branchesOf(chat);
    await it.post(`/api/chats/${chat.id}/rewind`, { afterEntry: left.headEntry });
    expect(lines(await it.messages(chat))).toEqual(["user: one", "assistant: 1", "user: two", "assistant: 2"]);
  });

  test("an edit of the first prompt is a branch from the start", async () => {
    const session = claudeSession().exchange("one", "1");
    session.user("uno", { parentUuid: null });
    expect(await shown(session)).toEqual(["user: uno"]);
  });

  test("missing parents and reused uuids lose nothing", async () => {
    const session = claudeSession().exchange("one", "1");
    session.user("two", { parentUuid: "gone" });
    session.assistant("2", { uuid: session.records[1].uuid });
    session.user("three", { uuid: session.records[0].uuid });
    expect(await shown(session)).toEqual(["user: one", "assistant: 1", "user: two", "assistant: 2", "user: three"]);
  });

  test("a result joins its call, whether it stands before it or long after", async () => {
    const session = claudeSession();
    session.user("go");
    session.result("early", "first");
    session.call("early");
    session.call("late");
    session.exchange("and?", "waiting");
    session.result("late", "second");
    expect((await shown(session)).slice(1, 5)).toEqual([
      "assistant: Bash(early)",
      "tool: early=first",
      "assistant: Bash(late)",
      "tool: late=second",
    ]);
  });

  test("commands read as they were typed, and one that names an old caveat does not fork", async () => {
    const session = claudeSession();
    const caveat = session.user("Caveat: The messages below were generated by the user", { isMeta: true });
    session.user("<command-name>/model</command-name><command-args></command-args>");
    session.user("<local-command-stdout>Set model to \u001b[1mOpus\u001b[22m</local-command-stdout>");
    session.user(
      "<command-message>review</command-message><command-name>/review</command-name><command-args>7</command-args>",
    );
    session.user("Review the change.", { isMeta: true });
    session.assistant("Fine.");
    session.user("<bash-input>ls</bash-input>", { parentUuid: caveat.uuid });
    session.user("thanks");
    expect(await shown(session)).toEqual([
      "notice: /model",
      "notice: Set model to Opus",
      "user: /review 7",
      "context: Review the change.",
      "assistant: Fine.",
      "context: <bash-input>ls</bash-input>",
      "user: thanks",
    ]);
  });

  test("fields of the wrong type and unknown records cost nothing around them", async () => {
    const session = claudeSession().exchange("one", "1");
    session.add({ type: "hologram", message: 7 });
    session.user(42, { timestamp: "yesterday" });
    session.assistant([null, { type: "text", text: 5 }, { type: "tool_use" }], { usage: { input_tokens: "many" } });
    session.call("deep", "DEEP");
    session.exchange("two", "2");
    const text = session.text().replace('"DEEP"', "[".repeat(50_000) + "]".repeat(50_000));
    expect((await shown(text)).slice(2)).toEqual([
      "assistant: unnamed()",
      "assistant: Bash(deep)",
      "user: two",
      "assistant: 2",
    ]);
  });

  test("subagents hang off their calls: from a folder, from beside the chat, and inline", async () => {
    const folder = it.folder();
    const session = claudeSession();
    const agent = (agentId, prompt) =>
      claudeSession({ sessionId: session.id, isSidechain: true, agentId }).exchange(prompt, `did ${prompt}`);
    session.user("go");
    session.call("t1", { prompt: "reworded" }, { name: "Agent" });
    session.result("t1", "ok", { toolUseResult: { agentId: "a1" } });
    session.call("t2", { prompt: "beside" }, { name: "Task" });
    const call = session.call("t3", { prompt: "inline" }, { name: "Task" });
    session.records.push(...agent(undefined, "inline").records);
    session.result("t3", "ok", { parentUuid: call.uuid });
    const file = save(folder, `${session.id}.jsonl`, session);
    save(folder, `${session.id}/subagents/agent-a1.jsonl`, agent("a1", "nested"));
    save(folder, "agent-a2.jsonl", agent("a2", "beside"));
    save(folder, "agent-a3.jsonl", agent("a3", "Warmup"));
    save(folder, "agent-other.jsonl", claudeSession({ isSidechain: true, agentId: "x" }).exchange("no", "no"));

    const { chats, skipped } = await importPath(it, file);
    expect(skipped.map(({ kind }) => kind)).toEqual(["part", "part", "part"]);
    expect(lines(await it.messages(chats[0])).filter((line) => line.startsWith("["))).toEqual([
      "[t1] assistant: did nested",
      "[t2] assistant: did beside",
      "[t3] assistant: did inline",
    ]);
  });

  test("a title comes from a rename, or from a summary in another file", async () => {
    const folder = it.folder();
    const [named, summarised] = [claudeSession().exchange("one", "1"), claudeSession().exchange("two", "2")];
    named.records.push({ type: "ai-title", aiTitle: "Guessed" }, { type: "custom-title", customTitle: "Mine\0" });
    save(folder, "a.jsonl", named);
    save(folder, "b.jsonl", summarised);
    save(
      folder,
      "c.jsonl",
      JSON.stringify({ type: "summary", summary: "\x1b[32mTold\x1b[0m", leafUuid: summarised.records[1].uuid }),
    );
    expect((await importPath(it, folder)).chats.map(({ title }) => title)).toEqual(["Mine", "Told"]);
  });
});

describe("Codex", () => {
  const line = (type, payload, second) =>
    `${JSON.stringify({ timestamp: `2026-03-02T10:00:${second}Z`, type, payload })}\n`;
  const said = (role, text, second) => line("response_item", { type: "message", role, content: [{ text }] }, second);

  test("a rollout keeps its reasoning, calls and usage, and drops its briefing", async () => {
    const chat = await importChat(it, fixture("codex.jsonl", "00000001"));
    expect(lines(await it.messages(chat))).toEqual([
      "user: When should the tulips be watered?",
      "assistant: Look at the schedule.",
      "assistant: exec_command(call_1)",
      "tool: call_1=tulips: Tuesday",
      "assistant: On Tuesday.",
    ]);
    const usage = { inputTokens: 300, cacheReadTokens: 600, outputTokens: 25 };
    expect(await turnsOf(chat)).toMatchObject([{ model: "openai/gpt-5", usage }]);
    expect((await it.get(`/api/projects/${chat.projectId}`)).path).toBe("/home/me/garden");
  });

  test("a rollback leaves a branch, and a compaction a summary", async () => {
    const rest = [
      said("user", "wrong", 10),
      said("assistant", "oops", 11),
      line("event_msg", { type: "thread_rolled_back", num_turns: 1 }, 12),
      line("compacted", { message: "Tulips: Tuesday." }, 13),
      said("user", "right", 14),
      line("event_msg", { type: "thread_name_updated", thread_name: "Tulips" }, 15),
    ];
    const chat = await importChat(it, fixture("codex.jsonl", "00000002") + rest.join(""));
    expect(lines(await it.messages(chat)).slice(4)).toEqual([
      "assistant: On Tuesday.",
      "summary: Tulips: Tuesday.",
      "user: right",
    ]);
    expect((await branchesOf(chat)).map(({ lastPrompt }) => lastPrompt)).toEqual(["right", "wrong"]);
    expect(chat.title).toBe("Tulips");
  });

  test("a spawned thread hangs off the call that spawned it", async () => {
    const folder = it.folder();
    const source = { subagent: { thread_spawn: { parent_thread_id: "parent" } } };
    const spawn = [
      line("response_item", { type: "function_call", name: "spawn_agent", arguments: "{}", call_id: "c" }, 12),
      line("response_item", { type: "function_call_output", call_id: "c", output: '{"agent_id":"child"}' }, 13),
    ];
    save(folder, "a", [line("session_meta", { id: "parent" }, 10), said("user", "go", 11), ...spawn].join(""));
    save(
      folder,
      "b",
      line("session_meta", { id: "child", source }, 14) + said("user", "dig", 15) + said("assistant", "dug", 16),
    );
    const { chats } = await importPath(it, folder);
    expect(chats).toHaveLength(1);
    expect(lines(await it.messages(chats[0]))).toContain("[c] assistant: dug");
  });
});
