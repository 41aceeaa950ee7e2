import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { RecordTree } from "../../src/history/reading/claude-code-tree.ts";
import { install } from "../harness/index.ts";
import { claudeSession, image, importPath, lines, recorded, save } from "./transcripts.ts";

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(".jsonl"))
    .sort()
    .map((name) => join(folder, name));
const tokensOf = async (it) => {
  const { total } = await it.get("/api/stats");
  return total.inputTokens + total.cacheReadTokens + total.cacheWriteTokens + total.outputTokens;
};
const promptsOf = async (it, chat) =>
  lines(await it.messages(chat)).flatMap((line) => /^user: (.*)/.exec(line)?.[1] ?? []);

/** Sums each response once, by ids that for Codex the importer does not read. */
function tokensIn(files) {
  const records = files.flatMap((file) => readFileSync(file, "utf8").trim().split("\n").map(JSON.parse));
  const requests = new Map(
    records.flatMap(({ type, message, payload }) => {
      if (type === "token_usage_record") return [[payload.response_id, payload.usage.total_tokens]];
      if (type !== "assistant") return [];
      const counts = Object.entries(message.usage).filter(([name]) => name.endsWith("_tokens"));
      return [[message.id, counts.reduce((sum, [, count]) => sum + count, 0)]];
    }),
  );
  return [...requests.values()].reduce((sum, count) => sum + count, 0);
}

/** Wraps bytes in a zstd frame of raw blocks, since Node 20 cannot compress to it. */
function zstd(bytes) {
  const parts = [Buffer.from("28b52ffd0058", "hex")];
  for (let at = 0; at < bytes.length; at += 5000) {
    const [head, block] = [Buffer.alloc(3), bytes.subarray(at, at + 5000)];
    head.writeUIntLE(block.length * 8 + Number(at + 5000 >= bytes.length), 0, 3);
    parts.push(head, block);
  }
  return Buffer.concat(parts);
}

test("all that the real binaries wrote is shown, on the right branches, and each request counts once", async () => {
  const it = await install();
  const { programs } = await it.post("/api/imports/preview", { path: recorded });
  const done = await importPath(it, recorded);
  expect(programs.reduce((sum, { chats }) => sum + chats, 0)).toBe(done.chats.length);
  expect(done).toMatchObject({ damage: [], missing: [] });
  const found = [];
  for (const chat of done.chats) {
    const [, ...left] = (await it.get(`/api/chats/${chat.id}/branches`)).items;
    const ofAgents = (await it.messages(chat)).filter(({ parentCallId }) => parentCallId).length;
    const branches = left.map(({ lastPrompt }) => lastPrompt);
    found.push(`${chat.title}: ${await promptsOf(it, chat)}; left ${branches}; ${ofAgents} by subagents`);
  }
  expect(found.sort()).toEqual([
    "Fork of a fork: parallel,delegate,forked,forked again; left ; 0 by subagents",
    "Fork: parallel,delegate,forked; left ; 0 by subagents",
    "Renamed: parallel,delegate,interrupted,afterwards; left mistake; 3 by subagents",
    "Renamed: parallel,interrupted,afterwards,last; left second mistake,mistake; 0 by subagents",
    "before: before,delegate; left ; 1 by subagents",
    "forked again: parallel,forked,forked again; left ; 0 by subagents",
    "forked: parallel,forked; left ; 0 by subagents",
    "late fork: parallel,interrupted,afterwards,last,late fork; left ; 0 by subagents",
  ]);
  expect(await tokensOf(it)).toBe(tokensIn(filesIn(recorded)));
});

test.each(["hm", ""])("a reply's records and results make one branch in any order (thinking %j)", (thinking) => {
  const session = claudeSession();
  const prompt = session.user("go");
  const more = { id: "msg_1" };
  session.assistant([{ type: "thinking", thinking }], more);
  const [a, b] = [session.call("a", {}, more), session.call("b", {}, more)];
  session.result("a", "A", { parentUuid: a.uuid });
  session.result("b", "B", { parentUuid: b.uuid });
  session.add({ type: "attachment" });
  const middle = session.records.slice(1);
  const next = session.assistant("done");
  const orders = fc.shuffledSubarray(middle, { minLength: middle.length });
  const property = fc.property(orders, fc.constantFrom(...middle), fc.boolean(), (order, parent, isChained) => {
    const written = order.map((each, at) =>
      isChained ? { ...each, parentUuid: (order[at - 1] ?? prompt).uuid } : each,
    );
    const tree = new RecordTree();
    for (const fields of [prompt, ...written, { ...next, parentUuid: isChained ? order.at(-1).uuid : parent.uuid }])
      tree.add({ fields, json: JSON.stringify(fields) });
    const { branches } = tree.steps.finish();
    const shown = lines(branches[0].entries.flatMap(({ message }) => message ?? []));
    expect([branches.length, shown.length, shown.at(-1)]).toEqual([1, thinking ? 7 : 6, "assistant: done"]);
    for (const id of ["a", "b"])
      expect(shown.indexOf(`assistant: Bash(${id})`)).toBeLessThan(shown.indexOf(`tool: ${id}=${id.toUpperCase()}`));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a request counts once whichever file comes first, and passes to the other when its chat is erased", async () => {
  const it = await install();
  const parent = claudeSession().exchange("one", "1", { usage: { input_tokens: 1000 } });
  const fork = claudeSession();
  fork.records.push(...parent.records.map((record) => ({ ...record, sessionId: fork.id })));
  fork.exchange("two", "2", { usage: { input_tokens: 1000 } });
  const files = [save(it.folder(), "a", parent), save(it.folder(), "b", fork)];
  for (const [first, second, left] of [
    [...files, 2000],
    [...files.toReversed(), 1000],
  ]) {
    const imports = [await importPath(it, first), await importPath(it, second)];
    expect(await tokensOf(it)).toBe(2000);
    await it.delete(`/api/imports/${imports[0].id}`);
    expect((await it.get("/api/stats")).total).toMatchObject({ inputTokens: left, estimatedCostUsd: left * 3e-6 });
    await it.delete(`/api/imports/${imports[1].id}`);
  }
});

test("a Codex fork says that its parent is absent, and gains its turns once that turns up compressed", async () => {
  const it = await install();
  const home = it.folder();
  cpSync(join(recorded, "codex"), home, { recursive: true });
  const [parent, root, grandchild] = filesIn(home).filter((file) => !/session_index|_[\w-]{36}\./.test(file));
  const [bytes, expected] = [readFileSync(parent), tokensIn([parent, grandchild])];
  rmSync(parent);
  const first = await importPath(it, grandchild);
  const [chat] = first.chats;
  expect(first.damage).toMatchObject([{ detail: expect.stringContaining("was not found") }]);
  expect(lines(await it.messages(chat))[0]).toMatch(/^notice: The earlier turns/);
  await it.say(chat, "said here", { model: "other/scripted" });

  save(`${parent}.zst`, "", zstd(bytes));
  rmSync(root);
  expect((await importPath(it, grandchild)).damage).toHaveLength(1);
  cpSync(join(recorded, "codex", root.slice(home.length)), root);
  expect(await importPath(it, grandchild)).toMatchObject({ chats: [], damage: [], skipped: [{ kind: "appended" }] });
  expect(await promptsOf(it, chat)).toEqual(["parallel", "forked", "forked again", "said here"]);
  expect(lines(await it.messages(chat)).join()).not.toContain("earlier turns");
  expect(await tokensOf(it)).toBeGreaterThan(expected);

  const torn = await importPath(it, save(`${parent}.zst`, "", zstd(bytes).subarray(0, -9)));
  expect(torn).toMatchObject({
    chats: [{ title: "forked" }],
    damage: [{ detail: expect.stringContaining("cut off") }],
  });
});

test("a Codex turn has its price, and the thread's name follows until the chat is renamed here", async () => {
  const it = await install();
  const home = it.folder();
  const line = (type, payload) => `${JSON.stringify({ timestamp: "2026-12-01T10:00:00.000Z", type, payload })}\n`;
  const rollout = [
    line("session_meta", { id: "t" }),
    line("turn_context", { model: "gpt-6.2-sol" }),
    line("response_item", { type: "message", role: "user", content: [{ text: "hello" }] }),
    line("event_msg", { type: "token_count", info: { last_token_usage: { input_tokens: 1000, output_tokens: 10 } } }),
  ];
  save(home, "sessions/a.jsonl", rollout.join(""));
  const named = async (thread_name) => {
    appendFileSync(join(home, "session_index.jsonl"), `${JSON.stringify({ id: "t", thread_name })}\n`);
    await importPath(it, join(home, "sessions"));
    return (await it.get("/api/chats")).items[0];
  };
  expect([(await named("One")).title, (await named("Two")).title]).toEqual(["One", "Two"]);
  expect((await it.get("/api/stats")).total.estimatedCostUsd).toBeCloseTo(0.0021, 9);
  await it.patch(`/api/chats/${(await named("Three")).id}`, { title: "Mine" });
  expect((await named("Four")).title).toBe("Mine");
});

test("what follows an automatic compaction goes on from its summary", async () => {
  const session = claudeSession().exchange("old", "ok").exchange("kept", "ok");
  const [headUuid, tailUuid] = session.records.slice(2).map(({ uuid }) => uuid);
  const compactMetadata = { preservedSegment: { headUuid, tailUuid } };
  session.add({ subtype: "compact_boundary", parentUuid: null, logicalParentUuid: tailUuid, compactMetadata });
  session.user("gist", { isCompactSummary: true });
  session.user("next", { parentUuid: tailUuid });
  const tree = new RecordTree();
  for (const fields of session.records) tree.add({ fields, json: "" });
  expect(tree.steps.finish().branches).toHaveLength(1);
});

test("an import reports what a chat does not show", async () => {
  const it = await install();
  const [folder, session] = [it.folder(), claudeSession().exchange("go", "ok")];
  const agent = claudeSession({ sessionId: session.id, isSidechain: true, agentId: "a" }).exchange("dig", "dug");
  const file = save(folder, "chat.jsonl", session);
  save(folder, "started by no call.jsonl", agent);
  const { stdout } = await it.cli(["import", folder]);
  expect(stdout).toContain("Checked 1 prompt and 2 replies. Some of that is missing from 1 chat.");
  expect(stdout).toContain(`Not shown in their chats: 1\n  ${file}: 1 reply`);
});

test("a chat that is too large to stay in memory while it is read imports whole", async () => {
  const it = await install();
  const [session, picture] = [claudeSession(), await image(4, 4)];
  session.add({ type: "attachment", filler: "x".repeat(limits.heldChars) });
  const output = "log line\n".repeat(1000);
  for (let count = 0; count < 3; count++) {
    session.user("look");
    session.call(`t${count}`);
    session.result(`t${count}`, [{ type: "text", text: output }, picture]);
  }
  const { chats, missing, counted } = await importPath(it, save(it.folder(), "a.jsonl", session));
  expect([missing, counted.results]).toEqual([[], 3]);
  const [{ blocks }] = (await it.get(`/api/chats/${chats[0].id}/messages?limit=1`)).items;
  expect([blocks[0].content[0].text === output, blocks[0].content[1].mediaType]).toEqual([true, "image/png"]);
});
