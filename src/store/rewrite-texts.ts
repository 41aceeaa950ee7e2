import { isUtf8 } from "node:buffer";
import { setImmediate as nextTick } from "node:timers/promises";
import type { DatabaseSyncInstance as Sqlite } from "@photostructure/sqlite";
import { sha256 } from "../base/digest.ts";
import { limits } from "../chat/limits.ts";
import { closeSqlite, openSqlite } from "./sqlite/connection.ts";

type Row = { rowid: bigint } & Record<string, unknown>;

/**
 * Rewrites every text in a copy of the database, in any format, and leaves no trace of the old one in its file or its
 * search index. `rewrite` must keep a text's length, since a native record names places in its entry's message.
 */
export async function rewriteTexts(file: string, rewrite: (text: string) => string): Promise<void> {
  const db = openSqlite(file);
  try {
    db.exec("pragma foreign_keys = off; pragma secure_delete = on; begin");
    const tables = namesOf(db, "sqlite_schema where type = 'table'");
    const hashes = await rewriteAttachments(db, rewrite);
    const rename = (text: string): string => text.replace(/\b[\da-f]{64}\b/g, (hash) => hashes.get(hash) ?? hash);
    const both = hashes.size > 0 ? (text: string) => rename(rewrite(text)) : rewrite;
    const isIndexed = tables.includes("searchDocuments");
    const queue = tables.includes("searchJobs") ? "searchJobs" : "searchQueue";
    let wasIndexChanged = false;
    for (const table of tables.filter((name) => !/^(files$|search|sqlite_)/.test(name)))
      for await (const row of rowsOf(db, table)) {
        if (!rewriteRow(db, table, row, both) || !isIndexed || !["entries", "chats"].includes(table)) continue;
        const column = table === "entries" ? "entryId" : "chatId";
        if (db.prepare(`delete from searchDocuments where ${column} = ?`).run(row.id).changes === 0) continue;
        db.prepare(`insert into ${queue} (${column}) values (?)`).run(row.id);
        wasIndexChanged = true;
      }
    if (wasIndexChanged) db.exec("insert into searchText (searchText) values ('optimize')");
    db.exec("commit");
  } finally {
    closeSqlite(db);
  }
}

/** A file is stored under the hash of its bytes, so this gives the new hash of each that changed. */
async function rewriteAttachments(db: Sqlite, rewrite: (text: string) => string): Promise<Map<string, string>> {
  const hashes = new Map<string, string>();
  for await (const { rowid, hash, content } of rowsOf(db, "files")) {
    if (!(content instanceof Uint8Array) || !isUtf8(content)) continue;
    const rewritten = Buffer.from(rewrite(Buffer.from(content).toString()));
    if (rewritten.equals(content)) continue;
    db.prepare("update or replace files set hash = ?, content = ? where rowid = ?").run(
      sha256(rewritten),
      rewritten,
      rowid,
    );
    hashes.set(String(hash), sha256(rewritten));
  }
  return hashes;
}

function rewriteRow(db: Sqlite, table: string, row: Row, rewrite: (text: string) => string): boolean {
  let isChanged = false;
  for (const [column, value] of Object.entries(row)) {
    const text = value instanceof Uint8Array ? Buffer.from(value).toString() : value;
    if (typeof text !== "string") continue;
    const rewritten = rewrite(text);
    if (rewritten === text) continue;
    const update = `update "${table}" set "${column}" = cast(? as text) where rowid = ?`;
    db.prepare(update).run(Buffer.from(rewritten), row.rowid);
    isChanged = true;
  }
  return isChanged;
}

function namesOf(db: Sqlite, source: string): string[] {
  const rows = db.prepare(`select name from ${source}`).all();
  return rows.map(({ name }) => name);
}

/** Yields a slice at a time, with a pause after each, since a server that makes a backup goes on answering. */
async function* rowsOf(db: Sqlite, table: string): AsyncGenerator<Row> {
  // Format 8 may hold a NUL, at which the driver would cut a text, so such a text comes as its bytes.
  const columns = namesOf(db, `pragma_table_info('${table}')`).map(
    (name) => `iif(instr("${name}", char(0)), cast("${name}" as blob), "${name}") as "${name}"`,
  );
  const rest = db.prepare(`select rowid as rowid, ${columns.join()} from "${table}" where rowid > ? order by rowid`);
  rest.setReadBigInts(true);
  for (let after: bigint | undefined = -(2n ** 63n); after !== undefined; await nextTick()) {
    const slice: Row[] = [];
    let size = 0;
    for (const row of rest.iterate(after)) {
      for (const value of Object.values(row)) size += (value as { length?: number } | null)?.length ?? 0;
      if (slice.push(row) >= limits.sliceRows || size >= limits.sliceChars) break;
    }
    yield* slice;
    after = slice.at(-1)?.rowid;
  }
}
