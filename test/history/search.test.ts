import { afterAll, beforeAll, expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { other, startInstallation } from "../harness/index.ts";
import { claudeSession, importChat } from "./transcripts.ts";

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
  session.result("t", "unsearched output");
  session.assistant([{ type: "thinking", thinking: "unsearched thought" }]);
  const texts = [
    "Le Café de Łódź",
    "nai\u0308ve",
    "数据库连接失败了",
    "東京のデータベースを再起動",
    "서버를 재시작",
    "ЁЛКА Ｗide",
    "a 😀party \ud83d\0 time",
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
  ["<b>bold</b>", ["b>bold</b"]],
  ["unsearched", []],
])("%s finds %j", async (q, expected) => {
  expect(await found(q)).toEqual(expected);
});

test.each(['"', "'; drop table chats; --", "*", "-", "words:", "^", "{words}: x", "\0", "", "AND", "\\", "%"])(
  "the query %j is harmless",
  async (q) => expect(await search(q)).toEqual({ items: [], next: null }),
);

test("a bad filter is refused by name", async () => {
  for (const [query, detail] of [
    ["since=03/04/2026", "since"],
    ["projectId=none", "no project"],
    ["cursor=x", "cursor"],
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
