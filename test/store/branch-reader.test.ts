import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { textMessage, textOf } from "../../src/chat/message.ts";
import { readContext } from "../../src/continuity/branch.ts";
import { branchAt } from "../../src/store/branch-reader.ts";
import { anyReaches } from "../../src/store/branches.ts";
import { deleteDrafts, readDrafts, readLastText, saveDrafts } from "../../src/store/drafts.ts";
import { appendEntries, readEntriesOfTurn } from "../../src/store/entries.ts";
import { eraseChat } from "../../src/store/erase.ts";
import { interruptRunningTurns } from "../../src/store/log.ts";
import { readTurn, readTurnRow, updateOpenTurn } from "../../src/store/turns.ts";
import { onEachDatabase, storeWithChat } from "./stores.ts";

const everything = { contextTokens: 1000, isTarget: () => true, needsRecord: () => true };

onEachDatabase((database) => {
  test("a context costs the same rows however long the branch before it, and pages join up", async () => {
    const { store, chatId, turn } = await storeWithChat(database);
    const append = (entries) =>
      store.write(({ db }) => appendEntries(db, chatId, turn.id, entries), { installation: true });
    const talk = (count) =>
      Array.from({ length: count }, (_, at) => ({
        message: textMessage("user", `${at}`),
        native: { runtime: "r", json: `${at}` },
      }));
    async function rowsReadAfter(count) {
      const earlier = await append(talk(count));
      const [summary] = await append([{ message: { ...textMessage("summary", "gist"), keepFrom: earlier.at(-2).id } }]);
      let rows = 0;
      const counting = store.db.withPlugin({
        transformQuery: ({ node }) => node,
        async transformResult({ result }) {
          rows += result.rows.length;
          return result;
        },
      });
      const { entries } = await readContext(branchAt(counting, summary.id), everything);
      expect(entries.map(({ message }) => textOf(message.blocks))).toEqual([`${count - 2}`, `${count - 1}`, "gist"]);
      return { rows, earlier, summary };
    }
    const short = await rowsReadAfter(400);
    const long = await rowsReadAfter(1200);
    expect(long.rows).toBe(short.rows);

    const { entries } = await readContext(branchAt(store.db, short.earlier.at(-1).id), everything);
    expect(entries).toEqual(short.earlier);
    const [root, head] = [short.earlier[0].id, long.summary.id];
    expect([await anyReaches(store.db, [null, head], root), await anyReaches(store.db, [root], head)]).toEqual([
      true,
      false,
    ]);
  });

  test("a message that is too large to read is told in words", async () => {
    const { store, chatId, turn } = await storeWithChat(database);
    const message = textMessage("tool", "x".repeat(limits.entryBytes));
    const [{ id }] = await store.write(({ db }) => appendEntries(db, chatId, turn.id, [{ message }]), {
      installation: true,
    });
    const { entries } = await readContext(branchAt(store.db, id), everything);
    expect(entries[0].message).toEqual(textMessage("context", "[A message of 17 MB is not shown here.]"));
  });

  test("a crash keeps a draft that is whole in its turn's row, as format 8 stored it", async () => {
    const { store, chatId, turn } = await storeWithChat(database);
    const drafts = JSON.stringify([{ id: "a", kind: "text", text: "Half a rep" }]);
    await updateOpenTurn(store.db, turn.id, { drafts, reply: '"Half a rep"', firstTokenMs: 5 });
    await store.write((transaction) => interruptRunningTurns(transaction), { chatId });
    const [{ message }] = await readEntriesOfTurn(store.db, turn.id);
    const { status, reply } = await readTurn(store.db, turn.id);
    expect([status, reply, textOf(message.blocks)]).toEqual(["interrupted", "Half a rep", "Half a rep"]);
  });

  test("a draft is appended to, read from where a reader is, and goes with its message or its chat", async () => {
    const { store, chatId, turn } = await storeWithChat(database);
    const { db } = store;
    const pieces = async () =>
      (await db.selectFrom("draftPieces").select("text").orderBy("length").execute()).map(({ text }) =>
        JSON.parse(text),
      );
    const read = async (known) => readDrafts(db, await readTurnRow(db, turn.id), new Map(known));
    const thought = { id: "a", kind: "thinking", text: "Hm." };
    const draft = (text) => ({ id: "b", kind: "text", text });
    for (const text of ["One ", "One \ud83d", "One \ud83d", "One 😀\0 two"])
      await saveDrafts(db, turn.id, [thought, draft(text)]);

    expect(await pieces()).toEqual(["\ud83d", "\ude00\0 two"]);
    expect(await read([])).toEqual([thought, draft("One 😀\0 two")].map((it) => ({ ...it, offset: 0 })));
    expect(
      await read([
        ["a", 3],
        ["b", 5],
      ]),
    ).toEqual([{ ...draft("\ude00\0 two"), offset: 5 }]);
    expect(await readLastText(db, await readTurnRow(db, turn.id))).toBe("One 😀\0 two");

    await appendEntries(db, chatId, turn.id, [{ message: textMessage("assistant", "Whole.") }]);
    await deleteDrafts(db, turn.id, ["b"]);
    expect([await pieces(), await read([])]).toEqual([[], [{ ...thought, offset: 0 }]]);
    expect(await readLastText(db, await readTurnRow(db, turn.id))).toBe("Whole.");
    await saveDrafts(db, turn.id, [{ ...thought, text: "Hm. Well." }]);
    await store.write((transaction) => eraseChat(transaction.db, chatId), { installation: true });
    expect(await pieces()).toEqual([]);
  });
});
