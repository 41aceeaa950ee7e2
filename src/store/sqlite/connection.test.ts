import { copyFileSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Kysely, sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { migrate } from "../migrate.ts";
import { rewriteTexts } from "../rewrite-texts.ts";
import { isTransient, problemOfStore } from "../trouble.ts";
import { connect } from "./connection.ts";
import { sqliteDialect } from "./dialect.ts";

function newFile() {
  const folder = mkdtempSync(join(tmpdir(), "throughline-sqlite-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "test.db");
}

function open(file, options) {
  const db = new Kysely({ dialect: sqliteDialect(() => connect(file, options)) });
  return { db, query: async (...template) => (await sql(...template).execute(db)).rows };
}

test("a value comes back as it was given, in a plain object", async () => {
  const { query } = open(":memory:");
  const texts = ["a\0b", "\ud83d", "\ude00\ud83d", "\uffff0000", "\u{1f600}", ""];
  for (const value of [...texts, Buffer.from([0, 255]), Buffer.alloc(0), 0.5, 2 ** 40, null])
    expect(await query`select ${value} as value`).toStrictEqual([{ value }]);
  expect(await query`select ${undefined} as absent, 1 << 60 as large`).toEqual([{ absent: null, large: 2 ** 60 }]);
});

test("a full disk and a damaged page are named, also by a statement that gives rows", async () => {
  const file = newFile();
  const { db, query } = open(file);
  await query`create table notes (text)`;
  await query`pragma max_page_count = 2`;
  await expect(query`insert into notes values (zeroblob(9000))`).rejects.toSatisfy(isTransient);
  await expect(query`insert into notes values (zeroblob(9000)) returning 1`).rejects.toSatisfy(isTransient);
  await db.destroy();

  writeFileSync(file, readFileSync(file).fill("x", 4096));
  const notes = open(file).db.selectFrom("notes").selectAll();
  for (const read of [() => notes.execute(), () => notes.stream().next()])
    expect((await read().catch(problemOfStore))?.detail).toContain("is damaged");
});

test("closing ends the open transaction, and leaves all that was stored in the one file", async () => {
  const [file, copy] = [newFile(), newFile()];
  const { db, query } = open(file);
  await query`pragma journal_mode = wal`;
  await query`create table notes as select 'kept' as text`;
  await query`begin`;
  await query`delete from notes`;
  await db.destroy();
  copyFileSync(file, copy);
  for (const each of [copy, file])
    expect(await open(each).query`delete from notes returning text`).toEqual([{ text: "kept" }]);
});

test("a NUL or U+FFFF that format 8 stored as it is survives a rewrite and the upgrade", async () => {
  const file = newFile();
  const { db, query } = open(file);
  await migrate(db, 0, 8);
  for (const hash of ["a\0b", "\uffff0041"])
    await query`insert into files values (cast(${Buffer.from(hash)} as text), '')`;
  await query`create table notes (text text)`;
  await query`insert into notes values (cast(${Buffer.from("key\0key")} as text))`;
  await rewriteTexts(file, (text) => text.replaceAll("key", "***"));
  await migrate(db, 8);
  expect(await query`select hash from files order by hash`).toEqual([{ hash: "a\0b" }, { hash: "\uffff0041" }]);
  expect(await query`select text from notes where text = ${"***\0***"}`).toEqual([{ text: "***\0***" }]);
  await db.destroy();
});

test("a reader leaves the log of writes alone when it closes, so that it never locks a running server out", async () => {
  const file = newFile();
  const { query } = open(file);
  await query`pragma journal_mode = wal`;
  await query`create table notes (text)`;
  await query`pragma wal_checkpoint(passive)`;
  const reader = open(file, { readOnly: true });
  await reader.query`select * from notes`;
  await reader.db.destroy();
  expect(statSync(`${file}-wal`).size).toBeGreaterThan(0);
});
