import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { blankChat } from "../engine/chats.ts";
import { insertChat, readChatRow } from "./chats.ts";
import { appendEntries, readBranch } from "./entries.ts";
import { readEvents } from "./events.ts";
import { takeLease } from "./leases.ts";
import { saveProject } from "./projects.ts";
import { openSqliteStore } from "./sqlite.ts";
import { insertTurn, updateOpenTurn } from "./turns.ts";

async function storeWithChat() {
  const folder = mkdtempSync(join(tmpdir(), "throughline-"));
  const store = await openSqliteStore(folder);
  onTestFinished(() => store.close().then(() => rmSync(folder, { recursive: true })));
  const chat = blankChat("p", "m/m");
  const settings = {
    permissions: "ask",
    driveMode: "session",
    instructions: "",
    allowRules: [],
    continuity: true,
    waitForLimits: false,
    sandbox: false,
  };
  const turn = await store.write(async (transaction) => {
    await saveProject(transaction, { id: "p", name: "p", path: folder, createdAt: "", ...settings });
    await insertChat(transaction.db, chat);
    return insertTurn(transaction.db, { chatId: chat.id, status: "running", origin: "user", model: "m/m" });
  });
  return { store, chatId: chat.id, turn };
}

test("a write under an old epoch is refused", async () => {
  const { store, chatId } = await storeWithChat();
  const [old, current] = [await takeLease(store.db, chatId, "one"), await takeLease(store.db, chatId, "two")];
  const write = (lease) => store.write(({ emit }) => emit(chatId, { type: "rewound" }), { lease });
  await expect(write(old)).rejects.toThrow("Another writer");
  await write(current);
  expect(await readEvents(store.db, chatId, 0, 10)).toEqual([{ type: "rewound", id: 1 }]);
});

test("an event is published only once it is committed, and a rollback leaves no gap", async () => {
  const { store, chatId } = await storeWithChat();
  const seen = [];
  store.subscribe(chatId, ({ id }) => seen.push(id));
  const write = (fails) =>
    store.write(async ({ emit }) => {
      await emit(chatId, { type: "rewound" });
      expect(seen).toEqual([]);
      if (fails) throw new Error("Rolled back");
    });
  await expect(write(true)).rejects.toThrow("Rolled back");
  await write(false);
  expect(seen).toEqual([1]);
});

test("a durable write runs with a full flush, in write-ahead mode", async () => {
  const { store } = await storeWithChat();
  const modes = async ({ db }) =>
    (await sql`select * from pragma_synchronous, pragma_journal_mode`.execute(db)).rows[0];
  expect(await store.write(modes, { durable: true })).toEqual({ synchronous: 2, journal_mode: "wal" });
  expect((await store.write(modes)).synchronous).toBe(1);
});

test("a native record comes back byte for byte, and an image in it is stored once", async () => {
  const { store, chatId, turn } = await storeWithChat();
  const image = Buffer.from("Not really an image. ".repeat(50));
  const json = `{"z":1.0, "a":"\\u0000\\ud83d é","data":"${image.toString("base64")}"}`;
  const entry = { native: { runtime: "r", json }, files: [image] };
  await store.write(({ db }) => appendEntries(db, chatId, turn.id, [entry, entry]));

  const branch = await readBranch(store.db, (await readChatRow(store.db, chatId)).headId);
  expect(branch.map(({ native }) => native.json)).toEqual([json, json]);
  const { rows } =
    await sql`select (select count(*) from files) as files, max(length(native)) as longest from entries`.execute(
      store.db,
    );
  expect(rows[0].files).toBe(1);
  expect(rows[0].longest).toBeLessThan(200);
});

test("a turn that has ended is final", async () => {
  const { store, turn } = await storeWithChat();
  expect(await updateOpenTurn(store.db, turn.id, { status: "done", endedAt: "now" })).toMatchObject({ status: "done" });
  expect(await updateOpenTurn(store.db, turn.id, { status: "failed" })).toBeUndefined();
});
