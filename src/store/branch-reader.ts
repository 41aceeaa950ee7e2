import { type RawBuilder, sql } from "kysely";
import { EventLoopThrottle } from "../base/event-loop-throttle.ts";
import type { BranchReader, Entry, EntryOutline } from "../chat/entry.ts";
import { limits } from "../chat/limits.ts";
import { textMessage } from "../chat/message.ts";
import { readChatRow } from "./chats.ts";
import { shownColumns, shownEntry } from "./entries.ts";
import { restoreFiles } from "./files.ts";
import { isPostgres } from "./postgres/sql.ts";
import type { Database, Tables } from "./schema/tables.ts";
import { unshareText } from "./shared-text.ts";

// A branch may be far larger than memory, so it is read in pages, between which the event loop turns.

type Row = Tables["entries"];
type Read = <T>(read: (db: Database) => Promise<T>) => Promise<T>;
type StoredOutline = EntryOutline & Pick<Row, "parentId" | "depth">;

/** Returns the branch that ends at an entry. A running turn passes the function that retries its reads. */
export function branchAt(source: Database | Read, headId: string | null): BranchReader {
  const read = readOf(source);
  const throttle = new EventLoopThrottle(limits.busySliceMs);
  return {
    outlines: (fromId) => outlinesFrom(read, fromId ?? headId),
    async *load(outlines, needsRecord) {
      for (const batch of batchesOf(outlines, needsRecord, limits.entryBytes)) {
        await throttle.pass();
        const rows = await read((db) => readRows(db, batch));
        for (const { outline, hasRecord } of batch) {
          const row = rows.get(outline.id);
          if (!row) throw new Error(`The entry ${outline.id} was erased while its branch was being read.`);
          const json = hasRecord && row.native ? unshareText(row.native, row) : "";
          if (json) await throttle.pass();
          yield loadedEntry(row, outline, json && (await read((db) => restoreFiles(db, json))));
        }
      }
    },
  };
}

export async function branchOfChat(source: Database | Read, chatId: string): Promise<BranchReader> {
  return branchAt(source, (await readOf(source)((db) => readChatRow(db, chatId))).headId);
}

function readOf(source: Database | Read): Read {
  return typeof source === "function" ? source : (query) => query(source);
}

/** Gives up to `count` entries that hold a message, newest first, whatever their size. */
export async function readMessagesUpTo(db: Database, headId: string, count: number): Promise<Entry[]> {
  const entries: Entry[] = [];
  const throttle = new EventLoopThrottle(limits.busySliceMs);
  for await (const page of outlinesFrom(db, headId)) {
    const wanted = page.filter(({ messageBytes }) => messageBytes > 0).slice(0, count - entries.length);
    for (const batch of batchesOf(wanted, () => false, Number.POSITIVE_INFINITY)) {
      await throttle.pass();
      const rows = await readRows(db, batch);
      entries.push(...batch.flatMap(({ outline }) => rows.get(outline.id) ?? []).map(shownEntry));
    }
    if (entries.length >= count) break;
  }
  return entries;
}

/** Yields pages of a branch's entries, newest first. The pages grow, because most walks end soon. */
export async function* outlinesFrom(source: Database | Read, headId: string | null): AsyncGenerator<StoredOutline[]> {
  const read = readOf(source);
  const throttle = new EventLoopThrottle(limits.busySliceMs);
  let count: number = limits.sliceRows;
  for (let fromId = headId; fromId !== null; count = Math.min(count * 2, limits.outlineRows)) {
    await throttle.pass();
    const from: string = fromId;
    const page = await read((db) => readOutlines(db, from, count));
    yield page;
    fromId = page.at(-1)?.parentId ?? null;
  }
}

/** Both databases know a column's size without reading it. */
async function readOutlines(db: Database, fromId: string, count: number): Promise<StoredOutline[]> {
  const columns = sql.raw(`entries.id, entries."parentId", entries.depth, entries."turnId", entries.runtime,
    entries."nativeId", case when coalesce(entries."parentCallId", entries."nativePath") is null then 0 else 1 end as "isSubagent",
    coalesce(octet_length(entries.message), 0) as "messageBytes", coalesce(octet_length(entries.native), 0) as "recordBytes"`);
  const { rows } = await sql<StoredOutline>`with recursive walk as (
      select ${columns}, 1 as step from entries where id = ${fromId}
      union all
      select ${columns}, walk.step + 1 from walk join entries on entries.id = walk."parentId" where walk.step < ${count}
    ) select * from walk`.execute(db);
  for (const row of rows) row.isSubagent = Boolean(row.isSubagent);
  return rows.sort((a, b) => b.depth - a.depth);
}

type Batch = { outline: EntryOutline; hasMessage: boolean; hasRecord: boolean }[];

function* batchesOf(
  outlines: readonly EntryOutline[],
  needsRecord: (it: EntryOutline) => boolean,
  mostBytes: number,
): Generator<Batch> {
  let [batch, bytes]: [Batch, number] = [[], 0];
  for (const outline of outlines) {
    const { messageBytes, recordBytes } = outline;
    const hasMessage = messageBytes <= mostBytes;
    const hasRecord = hasMessage && recordBytes <= mostBytes && needsRecord(outline);
    batch.push({ outline, hasMessage, hasRecord });
    bytes += messageBytes + (hasRecord ? recordBytes : 0);
    if (batch.length < limits.outlineRows && bytes < limits.sliceChars) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

async function readRows(db: Database, batch: Batch): Promise<Map<string, Row>> {
  const rows = new Map<string, Row>();
  const small = [...shownColumns.filter((name) => name !== "message"), "runtime", "nativeId", "nativePath"];
  for (const [count, large] of ["null as message", "message", "message, native"].entries()) {
    const ids = batch.flatMap((it) => (Number(it.hasMessage) + Number(it.hasRecord) === count ? it.outline.id : []));
    if (ids.length === 0) continue;
    const columns = sql.raw([...small.map((name) => `"${name}"`), large].join());
    const found = await sql<Row>`select ${columns} from entries where id ${isOneOf(db, ids)}`.execute(db);
    for (const row of found.rows) rows.set(row.id, row);
  }
  return rows;
}

/** The list is one parameter, so that the statement is prepared only once. */
export function isOneOf(db: Database, ids: string[]): RawBuilder<unknown> {
  return isPostgres(db) ? sql`= any(${ids})` : sql`in (select value from json_each(${JSON.stringify(ids)}))`;
}

function loadedEntry(row: Row, { messageBytes }: EntryOutline, json: string): Entry {
  const entry = shownEntry(row);
  if (messageBytes > limits.entryBytes)
    entry.message = textMessage("context", `[A message of ${Math.round(messageBytes / 1e6)} MB is not shown here.]`);
  if (row.runtime !== null)
    entry.native = { runtime: row.runtime, json, id: row.nativeId ?? undefined, path: row.nativePath ?? undefined };
  return entry;
}
