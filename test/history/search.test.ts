import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { bash, install, other, startInstallation } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { claudeSession, importChat, importPath, save } from "./transcripts.ts";

let it = null;
beforeAll(async () => {
  it = await startInstallation();
  const session = claudeSession();
  session.user("Start");
  session.call(
    "t",
    { file_path: "/srv/app/src/price_list.ts", edits: [{ new_string: "getUserById(id)" }] },
    { name: "Edit" },
  );
  session.result("t", "\x1b[31mE4711\x1b[0m");
  session.assistant([{ type: "thinking", thinking: "unsearched thought" }]);
  const texts = [
    "Le Café de Łódź",
    "nai\u0308ve",
    "数据库连接失败了",
    "東京のデータベースを再起動",
    "서버를 재시작",
    "ЁЛКА Ｗide",
    "a 😀party \ud83d\0 time",
    "Plan c or f: force the net home, then init rf a b c in types node and my-rf",
    "Use C++, (C#) or F# on ASP.NET, not this.network",
    "git push --force; rm -rf $HOME/x",
    "if (x!=y && p->q) z = () => std::max(u?.v)",
    "@types/node has __init__ in a.b.c, and don’t e-mail",
  ];
  for (const text of [...texts, "NEAR the door OR window", "door near", "<b>bold</b> & more"])
    session.exchange(text, "ok");
  await importChat(it, session);
});
afterAll(() => it.close());

const search = (q, more = {}) => it.get(`/api/search?${new URLSearchParams({ q, ...more })}`);
const marked = ({ snippet, highlights }) => highlights.map(({ start, end }) => snippet.slice(start, end)).join("|");
const found = async (q, more) => (await search(q, more)).items.map(marked);
const snippets = async (q, more) => (await search(q, more)).items.map(({ snippet }) => snippet);

test.each([
  ["src/price_list.ts", ["src/price_list.ts"]],
  ["price_list", ["price_list"]],
  ["getuserbyid", ["getUserById"]],
  ["getUser", ["getUser"]],
  ["cafe lodz", ["Café|Łódź"]],
  ["CAFE\u0301", ["Café"]],
  ["naïve", ["naïve"]],
  ["连接", ["连接"]],
  ["库连", ["库连"]],
  ["连库", []],
  ["データベース", ["データベース"]],
  ["京", ["京"]],
  ["서버", ["서버"]],
  ["ёлка wide", ["ЁЛКА|Ｗide"]],
  ["party time", ["party|time"]],
  ['"door near"', ["door near"]],
  ["door OR window", ["door|OR|window"]],
  ["NEAR(door", []],
  ["<b>bold</b>", ["<b>bold</b>"]],
  ...["C++", "C#", "F#", ".NET", "--force", "-rf", "$HOME", "!=", "&&", "->", "=>", "::", "?."].map((q) => [q, [q]]),
  ...["@types/node", "__init__", "a.b.c", "std::max"].map((q) => [q, [q]]),
  ["use c++, (c#)?", ["Use|C++|C#"]],
  ['"push --force"', ["push --force"]],
  ['"x != y"', ["x!=y"]],
  ['"rm --force"', []],
  ["plan C++", []],
  ["src\\price_list.ts", ["src/price_list.ts"]],
  ["don't e-mail - and", ["and|don’t|e-mail"]],
  ["force", ["force", "force"]],
  ["E4711", ["E4711"]],
  ["unsearched", []],
])("%s finds %j", async (q, expected) => {
  expect(await found(q)).toEqual(expected);
});

test.each(['"', "'; drop table chats; --", "*", "--- +", "words:", "^", "{words}: x", "\0", "", "NOT x*", "\\\\", "%"])(
  "the query %j is harmless",
  async (q) => expect(await search(q)).toEqual({ items: [], next: null }),
);

test("a bad filter is refused by name", async () => {
  for (const [query, detail] of [
    ["since=03/04/2026", "since"],
    ["projectId=none", "no project"],
    ["cursor=x", "cursor"],
    ["program=vim", "vim"],
    ["author=me", "author"],
  ]) {
    expect((await it.request("GET", `/api/search?q=door&${query}`)).body.detail).toContain(detail);
  }
});

test("a hit names its message, and its snippet is cut around the words", async () => {
  const text = `kumquat ${"filler ".repeat(5000)}kumquat and\n\nquince ${"filler ".repeat(100)}`;
  const chat = await importChat(it, claudeSession().exchange("fruit", text));
  const { items } = await search("quince kumquat");
  expect(items).toMatchObject([
    { kind: "reply", chatId: chat.id, chatTitle: "fruit", entryId: (await it.messages(chat))[1].id },
  ]);
  expect(items[0].snippet).toMatch(/^…filler .* kumquat and quince filler .*…$/);
  expect(marked(items[0])).toBe("kumquat|quince");
});

test("a text about the word ranks above a newer one that only mentions it", async () => {
  const session = claudeSession().exchange("one", "walrus: the walrus eats");
  await importChat(it, session.exchange("two", "walruses").exchange("three", `a walrus ${"and more ".repeat(200)}`));
  expect((await snippets("walrus")).map((text) => text.slice(0, 8))).toEqual(["walrus: ", "walruses", "a walrus"]);
});

test("filters narrow by project, model and date", async () => {
  const add = (word, cwd, start, model) =>
    importChat(it, claudeSession({ cwd, start }).exchange("hi", `otter ${word}`, { model }));
  const { projectId } = await add("a", "/a", "2026-01-31T23:59:00Z", "claude-opus-4-5-20251101");
  await add("b", "/b", "2026-02-01T00:00:00Z", "claude-haiku-4-5");
  expect(await snippets("otter")).toEqual(["otter b", "otter a"]);
  expect(await snippets("otter", { projectId })).toEqual(["otter a"]);
  expect(await snippets("otter", { model: "claude/claude-opus-4-5" })).toEqual(["otter a"]);
  expect(await snippets("otter", { model: "claude-opus-4-5-20251101" })).toEqual(["otter a"]);
  expect(await snippets("otter", { model: "opus-4-5" })).toEqual([]);
  expect(await snippets("otter", { until: "2026-01-31" })).toEqual(["otter a"]);
  expect(await snippets("otter", { since: "2026-02-01" })).toEqual(["otter b"]);
  expect(await snippets("otter", { since: "2026-02-01T00:59:30+01:00" })).toEqual(["otter b"]);
});

test("paging reaches every match of a common word once, the newest first, whenever each was imported", async () => {
  const count = limits.rankedMatches + 30;
  const projects = [];
  for (const [age, start] of [
    ["new", "2026-06-01"],
    ["old", "2020-06-01"],
  ]) {
    const session = claudeSession({ start, cwd: `/${age}` });
    for (let index = 0; index < count; index++) session.exchange("go", `heron ${age} ${index}`);
    projects.push((await importChat(it, session)).projectId);
  }
  const all = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await search("heron", { cursor, limit: "70" });
    all.push(...page.items.map(({ snippet }) => snippet));
    cursor = page.next;
  }
  expect([all.length, new Set(all).size]).toEqual([2 * count, 2 * count]);
  expect(all.slice(0, limits.rankedMatches).filter((text) => text.includes("old"))).toEqual([]);
  expect((await snippets("heron", { projectId: projects[1] }))[0]).toContain("old");
});

test("a turn is found at once and after a restart, a title as it is now, and nothing in the trash", async () => {
  const chat = await it.chat(undefined, { model: other, title: "Badger" });
  await it.say(chat, "lynx");
  expect((await search("lynx")).items.map(({ kind }) => kind)).toEqual(["prompt", "reply"]);
  await it.patch(`/api/chats/${chat.id}`, { title: "Marten" });
  await it.restart();
  expect([await found("badger"), await found("marten")]).toEqual([[], ["Marten"]]);
  await it.delete(`/api/chats/${chat.id}`);
  expect([await found("lynx"), await found("marten")]).toEqual([[], []]);
  await it.post(`/api/chats/${chat.id}/restore`);
  expect(await found("lynx")).toHaveLength(2);
});

test("tool output is found at both of its ends, below any prompt or reply, and filters name the writer", async () => {
  const session = claudeSession({ cwd: "/output" }).exchange(`stoat ${"and more ".repeat(200)}`, "A stoat?");
  const filler = "filler\n".repeat(limits.searchedOutputChars / 7);
  const outputs = [`E_FIRST\n${filler}E_MIDDLE\n${filler}E_LAST`, JSON.stringify({ output: "one\nE_WRAPPED" })];
  for (const [id, output] of [...outputs, ...Array(limits.rankedMatches).fill("stoat")].entries()) {
    session.call(`t${id}`);
    session.result(`t${id}`, output);
  }
  await importChat(it, session);
  await it.say(await it.chat(undefined, { model: other, title: "Here" }), "stoat");
  expect(await Promise.all(["E_FIRST", "E_MIDDLE", "E_LAST", "E_WRAPPED"].map((q) => found(q)))).toEqual([
    ["E_FIRST"],
    [],
    ["E_LAST"],
    ["E_WRAPPED"],
  ]);
  const kinds = async (more) => (await search("stoat", { limit: 6, ...more })).items.map(({ kind }) => kind);
  expect((await kinds()).indexOf("tool_result")).toBe(5);
  const { next } = await search("stoat", { limit: 200 });
  expect(await kinds({ cursor: next })).toEqual(Array(5).fill("tool_result"));
  expect(await kinds({ author: "user" })).toEqual(["prompt", "prompt"]);
  expect(await kinds({ author: "tool", limit: 1 })).toEqual(["tool_result"]);
  expect(await kinds({ program: "throughline" })).toEqual(["prompt", "reply"]);
  expect(await kinds({ program: "codex" })).toEqual([]);
  expect((await search("stoat", { program: "Claude Code", author: "assistant" })).items).toMatchObject([
    { snippet: "A stoat?", program: "claude-code" },
  ]);
});

const changers = async (file, more) =>
  (await it.get(`/api/search?${new URLSearchParams({ file, ...more })}`)).items.map(
    ({ chatTitle, snippet, uncertain }) => `${chatTitle} ${snippet}${uncertain ? "?" : ""}`,
  );

test("an imported chat changed the files that its edits and commands name, under their earlier names too", async () => {
  const calls = {
    edit: [{ file_path: "/zoo/src/old.ts" }, "Edit"],
    read: [{ command: "cat src/old.ts > /dev/null; sed -n 1p src/new.ts" }],
    refused: [{ file_path: "/zoo/src/old.ts" }, "Write", true],
    move: [{ command: "cd src && git mv old.ts new.ts" }],
    sed: [{ command: "sed -i 's/a/b/' src/new.ts && false" }, "Bash", true],
    later: [{ command: "echo hi | tee src/old.ts > lib/new.ts" }],
  };
  const folder = it.folder();
  for (const [day, [title, [input, name, is_error]]] of Object.entries(calls).entries()) {
    const session = claudeSession({ cwd: "/zoo", start: `2026-03-0${day + 1}` });
    session.user(title);
    session.call("t", input, { name });
    session.user([{ type: "tool_result", tool_use_id: "t", content: "ibex", is_error }]);
    save(folder, `${title}.jsonl`, session);
  }
  await importPath(it, folder);
  const all = ["sed src/new.ts?", "move src/new.ts", "edit src/old.ts"];
  for (const file of ["src/new.ts", "/zoo/src/new.ts", "./src/new.ts"]) expect(await changers(file)).toEqual(all);
  expect(await changers("new.ts")).toEqual(["later lib/new.ts", ...all]);
  expect(await changers("./new.ts")).toEqual([]);
  expect(await changers("src/new.ts", { since: "2026-03-05" })).toEqual([all[0]]);
  expect(await changers("lib/new.ts", { q: "ibex" })).toEqual(["later ibex"]);
});

test("a chat changed the files that its checkpoints show, until it is erased", async () => {
  const chat = await it.chat(undefined, { model: other, title: "script" });
  const { path } = await it.get(`/api/projects/${chat.projectId}`);
  writeFileSync(join(path, "make.sh"), "echo 1 > made.txt");
  writeFileSync(join(path, "move.sh"), "mv made.txt moved.txt");
  it.api.next(bash("sh make.sh"));
  await it.say(chat, "Make it");
  it.api.next(bash("sh move.sh"));
  await it.say(await it.chat({ id: chat.projectId }, { model: other, title: "mover" }), "Move it");
  expect(await changers("moved.txt")).toEqual(["mover moved.txt", "script made.txt"]);
  await runSql(it, 'delete from "fileChanges"');
  await it.restart();
  await expect.poll(() => changers(join(path, "moved.txt"))).toHaveLength(2);
  await it.delete(`/api/chats/${chat.id}`);
  await it.delete("/api/trash");
  expect(await runSql(it, 'select distinct "turnId" from "fileChanges"')).toHaveLength(1);
});

test("the last release's data is searched while it is indexed anew, also across a restart", async () => {
  const t = await install({ database: "sqlite", server: "none" });
  const released = join(import.meta.dirname, "../compatibility/data/format-8/throughline.db");
  copyFileSync(released, join(t.dataFolder, "throughline.db"));
  await t.start();
  const hits = async (query) => (await t.get(`/api/search?${query}`)).items.map(({ kind, snippet }) => [kind, snippet]);
  const replies = "q=pears&author=assistant";
  const before = await hits(replies);
  expect(before).toContainEqual(["reply", "There are pears."]);
  expect(await hits("q=pears&author=tool")).toEqual([]);
  await t.restart();
  await expect.poll(() => runSql(t, "select id from searchJobs"), { timeout: 10_000 }).toEqual([]);
  expect(await hits(replies)).toEqual(before);
  expect(await hits("q=pears&author=tool")).not.toEqual([]);
  expect(await t.post("/api/verifications")).toMatchObject({ ok: true });
});
