import { open } from "node:fs/promises";
import { join } from "node:path";
import { sql } from "kysely";
import deferred from "p-defer";
import { expect, onTestFinished, test, vi } from "vitest";
import { readContext } from "../../src/continuity/branch.ts";
import { branchOfChat } from "../../src/store/branch-reader.ts";
import { listChats, readChatRow, updateChat } from "../../src/store/chats.ts";
import { appendEntries } from "../../src/store/entries.ts";
import { readEvents } from "../../src/store/events.ts";
import { takeLease } from "../../src/store/leases.ts";
import { updateOpenTurn } from "../../src/store/turns.ts";
import { install, other } from "../harness/index.ts";
import { addChat, onEachDatabase, storeWithChat } from "./stores.ts";

onEachDatabase((database) => {
  test("a write under an old epoch is refused", async () => {
    const { store, chatId } = await storeWithChat(database);
    const [old, current] = [await takeLease(store.db, chatId, "one"), await takeLease(store.db, chatId, "two")];
    const write = (lease) => store.write(({ emit }) => emit(chatId, { type: "rewound" }), { lease });
    await expect(write(old)).rejects.toThrow("Another writer");
    await write(current);
    expect(await readEvents(store.db, chatId, 0, 10)).toEqual([{ type: "rewound", id: 1 }]);
  });

  test("an event is published only once it is committed, and a rollback leaves no gap", async () => {
    const { store, chatId } = await storeWithChat(database);
    const seen = [];
    store.subscribe(chatId, ({ id }) => seen.push(id));
    const write = (fails) =>
      store.write(
        async ({ emit }) => {
          await emit(chatId, { type: "rewound" });
          expect(seen).toEqual([]);
          if (fails) throw new Error("Rolled back");
        },
        { installation: true },
      );
    await expect(write(true)).rejects.toThrow("Rolled back");
    await write(false);
    expect(seen).toEqual([1]);
  });

  test("a native record comes back byte for byte, and an image in it is stored once", async () => {
    const { store, chatId, turn } = await storeWithChat(database);
    const image = Buffer.from("Not really an image. ".repeat(50));
    const json = `{"z":1.0, "a":"\\u0000\\ud83d é","data":"${image.toString("base64")}"}`;
    const entry = { native: { runtime: "r", json }, files: [image] };
    await store.write(({ db }) => appendEntries(db, chatId, turn.id, [entry, entry]), { installation: true });

    const query = { contextTokens: 0, isTarget: () => true, needsRecord: () => true };
    const { entries: branch } = await readContext(await branchOfChat(store.db, chatId), query);
    expect(branch.map(({ native }) => native.json)).toEqual([json, json]);
    const { rows } =
      await sql`select (select count(*) from files) as files, max(length(native)) as longest from entries`.execute(
        store.db,
      );
    expect(rows[0].files).toBe(1);
    expect(rows[0].longest).toBeLessThan(200);
  });

  test("a turn that has ended is final", async () => {
    const { store, turn } = await storeWithChat(database);
    expect(await updateOpenTurn(store.db, turn.id, { status: "done", endedAt: "now" })).toMatchObject({
      status: "done",
    });
    expect(await updateOpenTurn(store.db, turn.id, { status: "failed" })).toBeUndefined();
  });

  test("writes run in the order in which they were asked for, and one that reads first loses no update", async () => {
    const { store, chatId } = await storeWithChat(database, { title: "" });
    const add = (letter, options) =>
      store.write(
        async ({ db }) => updateChat(db, chatId, { title: (await readChatRow(db, chatId)).title + letter }),
        options,
      );
    await Promise.all(
      [..."abcdefghijklmnop"].map((letter, index) => add(letter, index % 3 ? { chatId } : { installation: true })),
    );
    expect((await readChatRow(store.db, chatId)).title).toBe("abcdefghijklmnop");
  });

  test("text keeps a NUL, and an id that holds one is merely unknown", async () => {
    const title = "a\0b \uffff0000 \u{1f600} \\0";
    const { store, chatId } = await storeWithChat(database, { title });
    expect((await readChatRow(store.db, chatId)).title).toBe(title);
    await expect(readChatRow(store.db, "\0")).rejects.toThrow("There is no chat");
  });

  test("text sorts by its bytes, a list may be empty, and a count may be large or a fraction", async () => {
    const { store, turn } = await storeWithChat(database, { id: "a-b", updatedAt: "" });
    for (const id of ["B", "aa", "é"]) await addChat(store, { id, updatedAt: "" });
    const idsIn = async (projectIds) => (await listChats(store.db, { limit: 9, projectIds })).items.map(({ id }) => id);
    expect(await idsIn(["p", '"{\\,\0'])).toEqual(["é", "aa", "a-b", "B"]);
    expect(await idsIn([])).toEqual([]);
    const counts = { payloadBytes: 2 ** 40, inputTokens: 2.5 };
    expect(await updateOpenTurn(store.db, turn.id, counts)).toMatchObject(counts);
  });
});

test("on SQLite, a send is acknowledged only once the write-ahead log is flushed", async () => {
  const t = await install({ database: "sqlite" });
  const chat = await t.chat(await t.project({ model: other }));
  const log = await open(join(t.dataFolder, "throughline.db-wal"));
  const [flushed, disk] = [[], deferred()];
  const spy = vi.spyOn(Object.getPrototypeOf(log), "datasync").mockImplementation(async function () {
    flushed.push((await this.stat()).ino);
    await disk.promise;
  });
  onTestFinished(() => log.close().finally(() => spy.mockRestore()));
  const acknowledged = vi.fn();
  const sending = t.post(`/api/chats/${chat.id}/turns`, { text: "Hello" }).then(acknowledged);
  await expect.poll(async () => (await t.get(`/api/chats/${chat.id}/turns`)).items[0]?.status).toBe("done");
  expect([flushed, acknowledged.mock.calls]).toEqual([[(await log.stat()).ino], []]);
  disk.resolve();
  await sending;

  spy.mockRejectedValue(Object.assign(new Error("no room"), { code: "ENOSPC" }));
  await expect(t.post(`/api/chats/${chat.id}/turns`, { text: "Again" })).rejects.toThrow(
    "was stored and has taken effect",
  );
});
