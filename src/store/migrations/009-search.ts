import { sql } from "kysely";
import { isPostgres } from "../postgres/sql.ts";
import type { Database } from "../schema/tables.ts";
import { goesWith, required } from "./columns.ts";

const onSqlite = [
  "create table searchJobs (id integer primary key, lane text not null default 'new', entryId text, chatId text)",
  ...["queueMessage", "queueTitle", "queueNewTitle"].map((name) => `drop trigger ${name}`),
  `create trigger queueMessage after insert on entries when new.message is not null
      begin insert into searchJobs (entryId) values (new.id); end`,
  `create trigger queueTitle after insert on chats when new.title is not null
      begin insert into searchJobs (chatId) values (new.id); end`,
  `create trigger queueNewTitle after update of title on chats when new.title is not old.title
      begin insert into searchJobs (chatId) values (new.id); end`,
];

const onPostgres = [
  `create table "searchJobs" (id bigint generated always as identity primary key,
    lane text collate "C" not null default 'new', "entryId" text collate "C", "chatId" text collate "C")`,
  `create or replace function "queueMessage"() returns trigger language plpgsql as $$ begin
    insert into "searchJobs" ("entryId") values (new.id); return null; end $$`,
  `create or replace function "queueTitle"() returns trigger language plpgsql as $$ begin
    insert into "searchJobs" ("chatId") values (new.id); return null; end $$`,
  `create trigger "queueOutput" after insert on entries for each row
    when (new.message like '{"role":"tool"%') execute function "queueMessage"()`,
];

const onBoth = [
  `insert into "searchJobs" ("entryId", "chatId") select "entryId", "chatId" from "searchQueue"`,
  `delete from "searchQueue"`,
  `insert into "searchJobs" (lane, "entryId") select 'backlog', id from entries where message is not null`,
  `insert into "searchJobs" (lane, "chatId") select 'backlog', id from chats where title is not null`,
  `create index "searchJobsInLane" on "searchJobs" (lane, id)`,
];

/**
 * Queues all that format 8 holds, to be indexed anew in the background. The queue is a new table, because a server of
 * that format would empty its own in the old way, without signs or tool output.
 */
export async function extendSearch(db: Database): Promise<void> {
  for (const statement of [...(isPostgres(db) ? onPostgres : onSqlite), ...onBoth])
    await sql.raw(statement).execute(db);
  await db.schema.alterTable("searchDocuments").addColumn("excerpt", "text").execute();
  await db.schema
    .createTable("fileChanges")
    .addColumn("turnId", "text", goesWith("turns", required))
    .addColumn("entryId", "text", goesWith("entries"))
    .addColumn("path", "text", required)
    .addColumn("name", "text", required)
    .addColumn("renamedFrom", "text")
    .addColumn("isSure", "integer", required)
    .addColumn("createdAt", "text", required)
    .execute();
  const indexes = { changesByName: ["name", "createdAt"], changesOfTurn: ["turnId"], changesOfEntry: ["entryId"] };
  for (const [name, columns] of Object.entries(indexes))
    await db.schema.createIndex(name).on("fileChanges").columns(columns).execute();
}
