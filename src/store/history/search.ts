import { type Expression, type RawBuilder, sql } from "kysely";
import type { Message } from "../../chat/message.ts";
import type { SearchQuery } from "../../chat/search.ts";
import { isOneOf } from "../branch-reader.ts";
import { type Database, parseOrNull } from "../schema/tables.ts";
import type { IdRange } from "../search-types.ts";

/** A message, or else a chat's title. */
export interface Searchable {
  message: Message | null;
  title: string | null;
  createdAt: string;
}

const HOUR_MS = 3_600_000;
const IDS_PER_HOUR = 2 ** 32;
const HOURS = 2 ** 21 - 1;

/**
 * A document's id starts with its hour, so that the highest ids are the newest messages, whenever they were imported.
 * Tool output has the ids below zero, so that no amount of it comes before a prompt or a reply.
 */
export function idsOfHour(time: number, isOutput: boolean): IdRange {
  const hour = Math.min(Math.max(0, Math.floor(time / HOUR_MS) || 0), HOURS - 1) - (isOutput ? HOURS : 0);
  return { lowest: hour * IDS_PER_HOUR, highest: (hour + 1) * IDS_PER_HOUR - 1 };
}

/** A chat came from the program that wrote its first record. */
export function programOf(chatId: Expression<string | null>): RawBuilder<string> {
  return sql`coalesce((
    select case when opening.runtime like 'import:%' then substr(opening.runtime, 8) end from entries as opening
    where opening.runtime is not null and opening."turnId" = (
      select earliest.id from turns as earliest where earliest."chatId" = ${chatId} order by earliest.position limit 1
    ) order by opening.depth limit 1
  ), 'throughline')`;
}

export async function readPrograms(db: Database, chatIds: readonly string[]): Promise<(chatId: string) => string> {
  const { rows } = await sql<{ id: string; program: string }>`select id, ${programOf(sql.ref("asked.id"))} as program
    from (select distinct "chatId" as id from turns where "chatId" ${isOneOf(db, [...new Set(chatIds)])}) as asked
  `.execute(db);
  const programs = new Map(rows.map(({ id, program }) => [id, program]));
  return (chatId) => programs.get(chatId) ?? "throughline";
}

/** This needs `entries` and `turns` in its query, and is null for a title. */
export const authorOfEntry = sql<NonNullable<SearchQuery["author"]> | null>`case
  when entries.message like '{"role":"tool"%' then 'tool'
  when entries.message like '{"role":"user"%' and entries."parentCallId" is null
    and turns.origin not in ('parent', 'child', 'wake_up') then 'user'
  when entries.message is not null then 'assistant' end`;

export function isOneOfModels(model: Expression<string>, names: readonly string[]): RawBuilder<boolean> {
  const tests = names.map(
    (name) => sql`${model} = ${name} or ${model} like ${`%/${name.replace(/[!%_]/g, "!$&")}`} escape '!'`,
  );
  return sql`(${sql.join(tests, sql` or `)})`;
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
  program?: string;
  author?: SearchQuery["author"];
  chatIds?: string[];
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
    .select(["documents.id", "entryId", "title", chatId.as("chatId")])
    .select(sql<string | null>`coalesce(documents.excerpt, entries.message)`.as("message"))
    .select([model.as("model"), createdAt.as("createdAt")])
    .where("documents.id", "in", ids);
  const { projectId, models, since, until, program, author, chatIds } = filter;
  if (projectId !== undefined) {
    const isGone = sql<boolean>`(chats.id is null or chats."trashedAt" is not null)`;
    query = query.where((row) => row.or([row("projectId", "=", projectId), isGone]));
  }
  if (models) query = query.where(isOneOfModels(model, models));
  if (program) query = query.where(programOf(chatId), "=", program);
  if (author) query = query.where(authorOfEntry, "=", author);
  if (chatIds) query = query.where(sql<boolean>`${chatId} ${isOneOf(db, chatIds)}`);
  if (since) query = query.where(createdAt, ">=", since);
  if (until) query = query.where(createdAt, "<=", until);
  const rows = await query.execute();
  return rows
    .map((row) => ({ ...row, id: Number(row.id), message: parseOrNull<Message>(row.message) }))
    .sort((a, b) => b.id - a.id);
}
