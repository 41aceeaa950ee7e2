import { sql } from "kysely";
import type { Message } from "../../chat/message.ts";
import { bulkInsert } from "../bulk.ts";
import { compiledOnce } from "../compiled.ts";
import { type Database, parseOrNull, type Tables } from "../schema/tables.ts";
import { searchIndexOf } from "../search-index.ts";
import type { IdRange } from "../search-types.ts";
import { authorOfEntry, idsOfHour, readPrograms, type Searchable } from "./search.ts";

/** The backlog is what an earlier release stored, and has to be indexed anew. */
export type Lane = "new" | "backlog";

/** A message or a title that waits to be indexed. It has neither if it has been erased since. */
export interface SearchJob extends Searchable {
  id: number;
  entryId: string | null;
  /** It is set for a title. */
  chatId: string | null;
  turnId: string | null;
  depth: number | null;
  runtime: string | null;
  author: string | null;
  program: string;
  /** The id of the message's document, if it has one. */
  indexedAs: number | null;
}

const insertDocuments = bulkInsert("searchDocuments");
const forgetTitle = compiledOnce((db, chatId: string) => db.deleteFrom("searchDocuments").where("chatId", "=", chatId));
const selectJob = compiledOnce((db, lane: Lane, skipped: number) =>
  db.selectFrom("searchJobs").select("id").where("lane", "=", lane).orderBy("id").limit(1).offset(skipped),
);

export async function hasJobs(db: Database, lane: Lane, count = 1): Promise<boolean> {
  return (await selectJob(db, lane, count - 1)).length > 0;
}

/** Reads as many as the limits allow, and at least one. Of the backlog, what was stored last comes first. */
export async function readJobs(db: Database, lane: Lane, most: { jobs: number; bytes: number }): Promise<SearchJob[]> {
  const jobs = db.selectFrom("searchJobs").leftJoin("entries", "entries.id", "searchJobs.entryId");
  const sizes = await jobs
    .select(["searchJobs.id", sql<number | null>`octet_length(message)`.as("bytes")])
    .where("lane", "=", lane)
    .orderBy("searchJobs.id", lane === "new" ? "asc" : "desc")
    .limit(most.jobs)
    .execute();
  const ids: number[] = [];
  let total = 0;
  for (const { id, bytes } of sizes) {
    if (total > most.bytes) break;
    ids.push(id);
    total += bytes ?? 0;
  }
  if (ids.length === 0) return [];
  const rows = await jobs
    .leftJoin("turns", "turns.id", "entries.turnId")
    .leftJoin("chats", "chats.id", "searchJobs.chatId")
    .leftJoin("searchDocuments as indexed", "indexed.entryId", "searchJobs.entryId")
    .select(["searchJobs.id", "entries.id as entryId", "chats.id as chatId", "indexed.id as indexedAs"])
    .select(["message", "title", "turnId", "depth", "runtime", "turns.chatId as saidIn", authorOfEntry.as("author")])
    .select(sql<string>`coalesce(entries."createdAt", chats."updatedAt")`.as("createdAt"))
    .where("searchJobs.id", "in", ids)
    .orderBy("searchJobs.id")
    .execute();
  const programOf = await readPrograms(
    db,
    rows.flatMap(({ chatId, saidIn }) => chatId ?? saidIn ?? []),
  );
  return rows.map((row) =>
    Object.assign(row, {
      message: parseOrNull<Message>(row.message),
      program: programOf(row.chatId ?? row.saidIn ?? ""),
    }),
  );
}

/** What is indexed of a job. */
interface DoneJob {
  job: SearchJob;
  words: string;
  excerpt: Message | undefined;
}

/** A message that is indexed anew keeps its id, so that a search finds it once, also across pages. */
export async function finishJobs(db: Database, done: readonly DoneJob[]): Promise<void> {
  if (done.length === 0) return;
  const documents = new Map<string, { row: Tables["searchDocuments"]; words: string }>();
  const nextIds = new Map<number, number>();
  async function newId({ createdAt, message }: SearchJob): Promise<number> {
    const hour = idsOfHour(Date.parse(createdAt), message?.role === "tool");
    const id = nextIds.get(hour.lowest) ?? (await firstFreeId(db, hour));
    nextIds.set(hour.lowest, id + 1);
    return id;
  }
  for (const { job, words, excerpt } of done) {
    const { entryId, chatId, indexedAs } = job;
    if (chatId !== null) await forgetTitle(db, chatId);
    if (!words) continue;
    const row = {
      id: indexedAs ?? (await newId(job)),
      entryId,
      chatId,
      excerpt: excerpt ? JSON.stringify(excerpt) : null,
    };
    documents.set(entryId ?? `title of ${chatId}`, { row, words });
  }
  const replaced = done.flatMap(({ job }) => job.indexedAs ?? []);
  if (replaced.length > 0) await db.deleteFrom("searchDocuments").where("id", "in", replaced).execute();
  const rising = [...documents.values()].sort((a, b) => a.row.id - b.row.id);
  await insertDocuments(
    db,
    rising.map(({ row }) => row),
  );
  await searchIndexOf(db).add(
    db,
    rising.map(({ row, words }) => ({ id: row.id, words })),
  );
  // A lower id may yet be committed by another chat's write, so the rows are named one by one.
  const ids = done.map(({ job }) => job.id);
  await db.deleteFrom("searchJobs").where("id", "in", ids).execute();
}

const selectLastId = compiledOnce((db, lowest: number, highest: number) =>
  db
    .selectFrom("searchDocuments")
    .select("id")
    .where("id", ">=", lowest)
    .where("id", "<=", highest)
    .orderBy("id", "desc")
    .limit(1),
);

async function firstFreeId(db: Database, { lowest, highest }: IdRange): Promise<number> {
  const [taken] = await selectLastId(db, lowest, highest);
  return taken ? Number(taken.id) + 1 : lowest;
}
