import { type RawBuilder, sql } from "kysely";
import type { Message } from "../../chat/message.ts";
import { bulkInsert } from "../bulk.ts";
import { compiledOnce } from "../compiled.ts";
import { type Database, parseOrNull } from "../schema/tables.ts";
import { searchIndexOf } from "../search-index.ts";

/** A message, or else a chat's title. */
export interface Searchable {
  message: Message | null;
  title: string | null;
  createdAt: string;
}

const insertDocuments = bulkInsert("searchDocuments");

const forgetTitle = compiledOnce((db, chatId: string) => db.deleteFrom("searchDocuments").where("chatId", "=", chatId));
const selectQueued = compiledOnce((db, skipped: number) =>
  db.selectFrom("searchQueue").select("id").limit(1).offset(skipped),
);

const HOUR_MS = 3_600_000;
const IDS_PER_HOUR = 2 ** 32;

/** A document's id starts with its hour, so that the highest ids are the newest messages, whenever they were imported. */
export function idsOfHour(time: number): { lowest: number; highest: number } {
  const hour = Math.min(Math.max(0, Math.floor(time / HOUR_MS) || 0), 2 ** 21 - 1);
  return { lowest: hour * IDS_PER_HOUR, highest: (hour + 1) * IDS_PER_HOUR - 1 };
}

/** Indexes the oldest of the queue, as far as the limits allow. Returns false if it was empty. */
export async function indexQueued(
  db: Database,
  most: { documents: number; chars: number },
  wordsOf: (searchable: Searchable) => string,
): Promise<boolean> {
  const queued = await db
    .selectFrom("searchQueue")
    .leftJoin("entries", "entries.id", "searchQueue.entryId")
    .leftJoin("chats", "chats.id", "searchQueue.chatId")
    .leftJoin("searchDocuments as indexed", "indexed.entryId", "searchQueue.entryId")
    .select([
      "indexed.id as indexedAs",
      "searchQueue.id",
      "entries.id as entryId",
      "chats.id as chatId",
      "message",
      "title",
    ])
    .select(sql<string>`coalesce(entries."createdAt", chats."updatedAt")`.as("createdAt"))
    .orderBy("searchQueue.id")
    .limit(most.documents)
    .execute();
  const documents = new Map<string, { id: number; entryId: string | null; chatId: string | null; words: string }>();
  const nextIds = new Map<number, number>();
  const done: number[] = [];
  let chars = 0;
  for (const { id: position, entryId, chatId, message, title, createdAt, indexedAs } of queued) {
    if (chars > most.chars) break;
    done.push(position);
    if (chatId !== null) await forgetTitle(db, chatId);
    const words = wordsOf({ message: parseOrNull(message), title, createdAt });
    if (!words || indexedAs !== null) continue;
    chars += words.length;
    const hour = idsOfHour(Date.parse(createdAt));
    const id = nextIds.get(hour.lowest) ?? (await firstFreeId(db, hour));
    nextIds.set(hour.lowest, id + 1);
    documents.set(entryId ?? `title of ${chatId}`, { id, entryId, chatId, words });
  }
  const rising = [...documents.values()].sort((a, b) => a.id - b.id);
  await insertDocuments(
    db,
    rising.map(({ id, entryId, chatId }) => ({ id, entryId, chatId })),
  );
  await searchIndexOf(db).add(db, rising);
  // A lower id may yet be committed by another chat's write, so the rows are named one by one.
  if (done.length > 0) await db.deleteFrom("searchQueue").where("id", "in", done).execute();
  return queued.length > 0;
}

export async function hasQueued(db: Database, count: number): Promise<boolean> {
  return (await selectQueued(db, count - 1)).length > 0;
}

async function firstFreeId(db: Database, { lowest, highest }: ReturnType<typeof idsOfHour>): Promise<number> {
  const taken = await db
    .selectFrom("searchDocuments")
    .select("id")
    .where("id", ">=", lowest)
    .where("id", "<=", highest)
    .orderBy("id", "desc")
    .limit(1)
    .executeTakeFirst();
  return taken ? Number(taken.id) + 1 : lowest;
}

export interface SearchDocument extends Searchable {
  id: number;
  entryId: string | null;
  /** The chat in which it was said. That may since have been trashed or erased, and a fork may still show it. */
  chatId: string;
  model: string;
}

export interface DocumentFilter {
  projectId?: string;
  /** Each model is named with or without its provider. */
  models?: string[];
  since?: string;
  until?: string;
}

/** The highest id comes first. */
export async function readDocuments(db: Database, ids: number[], filter: DocumentFilter): Promise<SearchDocument[]> {
  const chatId = sql<string>`coalesce(documents."chatId", turns."chatId")`;
  const model = sql<string>`coalesce(turns.model, chats.model)`;
  const createdAt = sql<string>`coalesce(entries."createdAt", chats."updatedAt")`;
  let query = db
    .selectFrom("searchDocuments as documents")
    .leftJoin("entries", "entries.id", "documents.entryId")
    .leftJoin("turns", "turns.id", "entries.turnId")
    .leftJoin("chats", (join) => join.on("chats.id", "=", chatId))
    .select(["documents.id", "entryId", "message", "title", chatId.as("chatId")])
    .select([model.as("model"), createdAt.as("createdAt")])
    .where("documents.id", "in", ids);
  const { projectId, models, since, until } = filter;
  if (projectId !== undefined) {
    const isGone = sql<boolean>`(chats.id is null or chats."trashedAt" is not null)`;
    query = query.where((row) => row.or([row("projectId", "=", projectId), isGone]));
  }
  if (models) {
    const isNamed = (name: string): RawBuilder<boolean> =>
      sql`(${model} = ${name} or ${model} like ${`%/${name.replace(/[!%_]/g, "!$&")}`} escape '!')`;
    query = query.where((row) => row.or(models.map(isNamed)));
  }
  if (since) query = query.where(createdAt, ">=", since);
  if (until) query = query.where(createdAt, "<=", until);
  const rows = await query.execute();
  return rows
    .map((row) => ({ ...row, id: Number(row.id), message: parseOrNull<Message>(row.message) }))
    .sort((a, b) => b.id - a.id);
}
