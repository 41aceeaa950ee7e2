import { randomUUID } from "node:crypto";
import { type RawBuilder, sql } from "kysely";
import type { Entry, NewEntry } from "../chat/entry.ts";
import { limits } from "../chat/limits.ts";
import { notFound } from "../chat/problem.ts";
import { updateChat } from "./chats.ts";
import { compiledOnce, compiledPerColumns } from "./compiled.ts";
import { extractFiles, linkFiles, restoreFiles } from "./files.ts";
import { type Database, now, parseOrNull, type Tables } from "./schema/tables.ts";
import { shareText, unshareText } from "./shared-text.ts";

type Row = Tables["entries"];
type ShownRow = Pick<Row, (typeof shownColumns)[number]>;

export const shownColumns = ["id", "parentId", "turnId", "parentCallId", "createdAt", "message"] as const;

/** Gives the entry without its native record. */
export function shownEntry(row: ShownRow): Entry {
  const { id, parentId, turnId, createdAt } = row;
  const message = parseOrNull<Entry["message"]>(row.message) ?? undefined;
  return { id, parentId, turnId, createdAt, message, parentCallId: parseOrNull<string>(row.parentCallId) ?? undefined };
}

async function wholeEntry(db: Database, row: Row): Promise<Entry> {
  const entry = shownEntry(row);
  if (row.runtime === null || row.native === null) return entry;
  const json = await restoreFiles(db, unshareText(row.native, row));
  entry.native = { runtime: row.runtime, json, id: row.nativeId ?? undefined, path: row.nativePath ?? undefined };
  return entry;
}

/** Stores the entry's files on the way. */
export async function rowOfEntry(db: Database, entry: Entry & NewEntry, depth: number): Promise<Row> {
  const { id, parentId, turnId, createdAt, message, native, parentCallId, files = [] } = entry;
  const record = await extractFiles(db, native?.json ?? "", files);
  const row: Row = {
    id,
    parentId,
    depth,
    turnId,
    createdAt,
    parentCallId: parentCallId === undefined ? null : JSON.stringify(parentCallId),
    message: message ? JSON.stringify(message) : null,
    runtime: native?.runtime ?? null,
    native: null,
    nativeId: native?.id ?? null,
    nativePath: native?.path ?? null,
  };
  if (native) row.native = shareText(record, row);
  return row;
}

const selectHead = compiledOnce((db, chatId: string) =>
  db
    .selectFrom("chats")
    .leftJoin("entries", "entries.id", "chats.headId")
    .select(["entries.id", "entries.depth"])
    .where("chats.id", "=", chatId),
);

const insertEntry = compiledPerColumns((db, row: Row) => db.insertInto("entries").values(row));

/** Adds entries under the chat's head, and moves the head to the last of them. */
export async function appendEntries(
  db: Database,
  chatId: string,
  turnId: string,
  additions: readonly NewEntry[],
): Promise<Entry[]> {
  const [head] = await selectHead(db, chatId);
  if (!head) throw notFound("chat", chatId);
  const added: Entry[] = [];
  const createdAt = now();
  let headId = head.id;
  for (const { id = randomUUID(), files = [], ...content } of additions) {
    const entry = { id, parentId: headId, turnId, createdAt, ...content };
    const row = await rowOfEntry(db, { ...entry, files }, (head.depth ?? 0) + added.length + 1);
    await insertEntry(db, row);
    await linkFiles(db, { ...entry, files });
    added.push(entry);
    headId = id;
  }
  await updateChat(db, chatId, { headId, updatedAt: createdAt });
  return added;
}

/** Returns an entry without its native record. */
export async function readEntry(db: Database, id: string): Promise<Entry> {
  const row = await db.selectFrom("entries").select(shownColumns).where("id", "=", id).executeTakeFirst();
  if (!row) throw notFound("entry", id);
  return shownEntry(row);
}

/** Tells whether a branch ends with this turn. An ended turn can gain entries, such as a notice of its background work. */
export async function isAtEndOf(
  db: Database,
  headId: string | null,
  turn: Pick<Tables["turns"], "id" | "lastEntryId">,
): Promise<boolean> {
  if (headId === turn.lastEntryId) return true;
  const end = db.selectFrom("entries as last").select("last.depth").where("last.id", "=", turn.lastEntryId);
  const head = db.selectFrom("entries").select("id").where("id", "=", headId).where("turnId", "=", turn.id);
  return (await head.where("depth", ">", end).executeTakeFirst()) !== undefined;
}

export async function readWholeEntry(db: Database, id: string): Promise<Entry> {
  const row = await db.selectFrom("entries").selectAll().where("id", "=", id).executeTakeFirst();
  if (!row) throw notFound("entry", id);
  return wholeEntry(db, row);
}

/**
 * Returns the entries from one towards the root, as the table `walk`, for as long as the last step meets `goOn`. Its
 * column `shown` counts the messages met so far.
 */
function walkUp(fromId: string, goOn: RawBuilder<unknown>): RawBuilder<unknown> {
  const shown = sql`case when entries.message is null then 0 else 1 end`;
  const step = sql`entries.id, entries."parentId", entries.depth, entries.runtime, entries."turnId"`;
  return sql`with recursive walk as (
    select ${step}, ${shown} as shown from entries where id = ${fromId}
    union all
    select ${step}, walk.shown + ${shown} from walk join entries on entries.id = walk."parentId" where ${goOn}
  )`;
}

/**
 * Returns the branch's newest turn in which a runtime sent the history to its model, and the number of messages since.
 */
export async function lastRequestOf(
  db: Database,
  headId: string,
  runtime: string,
): Promise<{ turnId: string; shown: number } | undefined> {
  const isSought = sql`coalesce(walk.runtime, '') = ${runtime}
    and (select "contextTokens" from turns where turns.id = walk."turnId") > 0`;
  const isNear = sql`walk.depth + ${limits.lastRequestEntries} > (select depth from entries as head where head.id = ${headId})`;
  const goOn = sql`not (${isSought}) and coalesce(walk.runtime, '') not like 'import:%' and ${isNear}`;
  const { rows } = await sql<{ turnId: string; shown: number }>`${walkUp(headId, goOn)}
    select "turnId", shown from walk where ${isSought}`.execute(db);
  return rows[0];
}

/** Returns the entries of one turn, without native records, oldest first. */
export async function readEntriesOfTurn(db: Database, turnId: string): Promise<Entry[]> {
  const rows = await db
    .selectFrom("entries")
    .select(shownColumns)
    .where("turnId", "=", turnId)
    .orderBy("depth")
    .execute();
  return rows.map(shownEntry);
}

/** Erases what a discarded attempt added after `headId`. No client was told of it, and no fork can have reached it. */
export async function discardEntriesAfter(db: Database, chatId: string, turnId: string, headId: string): Promise<void> {
  const depth = db.selectFrom("entries as head").select("head.depth").where("head.id", "=", headId);
  await db.updateTable("chats").set({ headId }).where("id", "=", chatId).execute();
  await db.deleteFrom("entries").where("turnId", "=", turnId).where("depth", ">", depth).execute();
}
