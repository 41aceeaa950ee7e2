import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { textMessage } from "../../src/chat/message.ts";
import { indexAll } from "../../src/history/search/indexer.ts";
import { search } from "../../src/history/search/search.ts";
import { appendEntries } from "../../src/store/entries.ts";
import { migrate } from "../../src/store/migrate.ts";
import { searchIndexOf } from "../../src/store/search-index.ts";
import { verifyDatabase } from "../../src/store/verify.ts";
import { Keys } from "../../src/text/keys.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { withFormat8 } from "./format-8.ts";
import { addChat, newStore, storeWithChat } from "./stores.ts";

const noKeys = new Keys([]);
const pieces = [
  "build",
  "Builder",
  "BUI",
  "a",
  "7",
  "café",
  "日本",
  "語",
  "Ωmega",
  "𠮷",
  "x".repeat(600),
  "\0",
  "\ud83d",
];
const signs = [" ", " ", "", "_", "/", "%", "'", '"', "\\", ":*", " & ", "\n"];
const texts = (maxLength) =>
  fc
    .array(fc.tuple(fc.constantFrom(...pieces), fc.constantFrom(...signs)), { minLength: 1, maxLength })
    .map((all) => all.flat().join(""));

function say({ store, chatId, turn }, said, prefix = "") {
  const entries = said.map((text, index) => ({ id: prefix + index, message: textMessage("user", text) }));
  return store.write(({ db }) => appendEntries(db, chatId, turn.id, entries), { chatId });
}

describe.skipIf(!hasPostgres)("search on PostgreSQL", () => {
  test("finds what SQLite finds, in the same order, also far into a long text", async () => {
    const manyWords = Array.from({ length: 150_000 }, (_, index) => `word${index}`).join(" ");
    const said = [
      ...fc.sample(texts(8), { seed: 1, numRuns: 600 }),
      `${manyWords} the end`,
      `${"so ".repeat(20_000)}so far`,
    ];
    const stores = [await storeWithChat("sqlite"), await storeWithChat("postgres")];
    for (const each of stores)
      await say(each, said).then(() => each.store.write(({ db }) => indexAll(db), { installation: true }));

    let hits = 0;
    for (const q of ['"the end"', '"so far"', "word14999", ...fc.sample(texts(3), { seed: 2, numRuns: 120 })]) {
      const found = stores.map(async ({ store }) =>
        (await search(store.db, { q, limit: 200 }, noKeys)).items.map(({ entryId }) => entryId),
      );
      const [inSqlite, inPostgres] = await Promise.all(found);
      expect([q, inPostgres]).toEqual([q, inSqlite]);
      if (inSqlite.length > 0) hits += 1;
    }
    expect(hits).toBeGreaterThan(50);
  });

  test("finds the messages of format 8 once, before and after they are indexed anew", () =>
    withFormat8("postgres", async (db, insert) => {
      await insert("projects", { id: "p", path: "/" });
      await insert("chats", { id: "c", projectId: "p" });
      await insert("turns", { id: "t", chatId: "c", position: 1 });
      const result = { type: "tool_result", callId: "x", content: [{ type: "text", text: "E4711" }], isError: true };
      const messages = { prompt: textMessage("user", "C++ != C"), output: { role: "tool", blocks: [result] } };
      for (const [id, message] of Object.entries(messages))
        await insert("entries", { id, depth: 1, turnId: "t", createdAt: "", message: JSON.stringify(message) });
      await insert("searchDocuments", { id: 1, entryId: "prompt" });
      await searchIndexOf(db).add(db, [{ id: 1, words: "C++ != C" }]);
      await db.deleteFrom("searchQueue").execute();
      await migrate(db, 8);
      const found = async (q) => (await search(db, { q, limit: 9 }, noKeys)).items.map(({ entryId }) => entryId);
      expect([await found("C++"), await found("E4711")]).toEqual([["prompt"], []]);
      await indexAll(db);
      expect([await found("C++"), await found("!="), await found("E4711")]).toEqual([
        ["prompt"],
        ["prompt"],
        ["output"],
      ]);
    }));

  test("loses no message when three servers write and index at once", async () => {
    const { url, store } = await newStore("postgres");
    const servers = [store, (await newStore(url)).store, (await newStore(url)).store];
    async function work(store, server) {
      const chat = { store, ...(await addChat(store)) };
      for (let round = 0; round < 20; round++) {
        await say(chat, ["kiwi one", "kiwi two"], `${server} ${round} `);
        await store.write(({ db }) => indexAll(db), { installation: true });
      }
    }
    await Promise.all(servers.map(work));
    expect((await search(store.db, { q: "kiwi", limit: 200 }, noKeys)).items).toHaveLength(120);
    expect(await verifyDatabase("", url)).toMatchObject({ ok: true });
  });
});
