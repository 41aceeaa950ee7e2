import { describe, expect, test } from "vitest";
import { install } from "../harness/index.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { runSql } from "../harness/sql.ts";
import { claudeSession, importPath, save } from "../history/transcripts.ts";

describe.skipIf(!hasPostgres)("an import on PostgreSQL", () => {
  test("that another server has given up and swept away adds no half chat", async () => {
    const t = await install({ database: "postgres" });
    const [folder, session] = [t.folder(), claudeSession()];
    for (let turn = 0; turn < 2000; turn++) session.exchange(`question ${turn}`, `answer ${turn}`);
    save(folder, "long.jsonl", session);
    const countOf = async (table) => (await runSql(t, `select count(*)::int from "${table}"`))[0].count;

    const { id } = await t.post("/api/imports", { path: folder });
    await expect.poll(() => countOf("unfinishedChats"), { interval: 1 }).toBe(1);
    const asAnotherServer = "update imports set status = 'interrupted'; truncate turns cascade";
    await runSql(t, `select pg_advisory_xact_lock(${0x54687200}, 0); ${asAnotherServer}`);

    expect(await t.get(`/api/imports/${id}?wait=40`)).toMatchObject({ status: "interrupted", chats: [] });
    expect(await countOf("entries")).toBe(0);
    expect((await importPath(t, folder)).chats).toHaveLength(1);
    expect([await countOf("entries"), (await t.post("/api/verifications")).ok]).toEqual([4000, true]);
  });
});
