import { setTimeout as delay } from "node:timers/promises";
import { sql } from "kysely";
import { describe, expect, test } from "vitest";
import { readChatRow, updateChat } from "../../src/store/chats.ts";
import { currentFormat } from "../../src/store/migrate.ts";
import { hasPostgres, newDatabase, query } from "../harness/postgres.ts";
import { addChat, newStore, storeWithChat } from "./stores.ts";

describe.skipIf(!hasPostgres)("PostgreSQL", () => {
  test("servers that start together migrate once", async () => {
    const url = await newDatabase({ empty: true });
    await Promise.all([1, 2, 3].map(() => newStore(url)));
    expect(await query(url, "select version::int from format")).toEqual([{ version: currentFormat }]);
  });

  test("two servers that change one chat lose no update", async () => {
    const { store, chatId, url } = await storeWithChat("postgres", { title: "" });
    const stores = [store, (await newStore(url)).store];
    const add = async ({ db }) => updateChat(db, chatId, { title: `${(await readChatRow(db, chatId)).title}x` });
    await Promise.all(Array.from({ length: 60 }, (_, at) => stores[at % 2].write(add, at % 5 ? { chatId } : {})));
    expect((await readChatRow(store.db, chatId)).title).toHaveLength(60);
  });

  test("a write to one chat does not wait for a write to another", async () => {
    const { store, chatId } = await storeWithChat("postgres");
    const other = await addChat(store);
    const inner = () => store.write(async () => "done", { chatId: other.chatId });
    expect(await store.write(inner, { chatId })).toBe("done");
  });

  test("a connection that is ended, idle or in a write, fails that write and no other", async () => {
    const { store, chatId, url } = await storeWithChat("postgres", { title: "Before" });
    await readChatRow(store.db, chatId);
    const cut = store.write(
      async ({ db }) => {
        await updateChat(db, chatId, { title: "After" });
        await query(
          url,
          `select pg_terminate_backend(pid) from pg_stat_activity
        where datname = current_database() and application_name = 'throughline'`,
        );
        await delay(200);
      },
      { installation: true },
    );
    await expect(cut).rejects.toMatchObject({ causeCode: undefined, message: expect.stringMatching(/connection/i) });
    expect((await readChatRow(store.db, chatId)).title).toBe("Before");
  });

  test("a write that swallows a failed statement is not reported as stored", async () => {
    const { store } = await newStore("postgres");
    await expect(
      store.write(({ db }) => sql`select 1 / 0`.execute(db).catch(() => {}), { installation: true }),
    ).rejects.toThrow("aborted");
  });
});
