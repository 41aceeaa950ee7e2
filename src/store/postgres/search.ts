import { sql } from "kysely";
import type { Database } from "../schema/tables.ts";
import type { IdRange, Phrase, SearchIndex } from "../search-types.ts";

// PostgreSQL's own phrase search loses count after 16,383 words, or 256 of one word. So its index only finds the
// documents that hold the words, and each phrase is then sought in the words themselves, which stand between spaces.

/** A lexeme may have 2 KB, and a document's lexemes 1 MB. A larger document is filed under "*", and always read. */
const lexemeChars = 400;
const lexemesOf = `create function lexemes(words text) returns tsvector language sql immutable parallel safe as $$
  select case when octet_length(words) > 400000 then '*'::tsvector else array_to_tsvector(array(
    select left(word, ${lexemeChars}) from unnest(string_to_array(words, ' ')) as word where word <> '')) end $$`;

/** For each match wanted, this many of the newest documents are read before the index is asked. */
const readPerMatch = 10;

const definitions = [
  lexemesOf,
  `create table "searchText" (id bigint primary key references "searchDocuments" on delete cascade, words text not null)`,
  `create index "searchWords" on "searchText" using gin (lexemes(words)) with (gin_pending_list_limit = 512)`,
  `create table "searchQueue" (id bigint generated always as identity primary key,
    "entryId" text collate "C", "chatId" text collate "C")`,
  `create function "queueMessage"() returns trigger language plpgsql as $$ begin
    insert into "searchQueue" ("entryId") values (new.id); return null; end $$`,
  `create function "queueTitle"() returns trigger language plpgsql as $$ begin
    insert into "searchQueue" ("chatId") values (new.id); return null; end $$`,
  `create trigger "queueMessage" after insert on entries for each row
    when (new.message not like '{"role":"tool"%') execute function "queueMessage"()`,
  `create trigger "queueTitle" after insert on chats for each row
    when (new.title is not null) execute function "queueTitle"()`,
  `create trigger "queueNewTitle" after update of title on chats for each row
    when (new.title is distinct from old.title) execute function "queueTitle"()`,
];

export const postgresSearch: SearchIndex = {
  definitions,

  async add(db, documents) {
    if (documents.length === 0) return;
    const [ids, texts] = [documents.map(({ id }) => id), documents.map(({ words }) => ` ${wordsIn(words).join(" ")} `)];
    await sql`insert into "searchText" select * from unnest(${ids}::bigint[], ${texts}::text[])`.execute(db);
  },

  /** The index gives all matches of a word or none, so a common word is found sooner by reading. */
  async match(db, phrases, range, limit) {
    const newest = await idsOf(
      db,
      sql`select id from (
        select id, words from "searchText" where ${within(range)} order by id desc limit ${limit * readPerMatch}
      ) as newest where ${holdsAll(phrases)} order by id desc limit ${limit}`,
    );
    if (newest.length === limit) return newest;
    // Adding 0 keeps the planner from reading every document in the order of its id.
    return idsOf(
      db,
      sql`select id from (
        select id, words from "searchText" where lexemes(words) @@ ${lexemeQuery(phrases)}::tsquery
        and id + 0 between ${range.lowest} and ${range.highest} order by id + 0 desc offset 0
      ) as found where ${holdsAll(phrases)} limit ${limit}`,
    );
  },

  /** Rewriting is left to PostgreSQL's vacuum. */
  rewriteSome: async () => false,
};

type Sql = ReturnType<typeof sql>;

async function idsOf(db: Database, query: Sql): Promise<number[]> {
  return (await query.$castTo<{ id: number }>().execute(db)).rows.map(({ id }) => id);
}

/** Splits as SQLite's tokenizer does: any ASCII sign parts words, and only ASCII has case. */
function wordsIn(text: string): string[] {
  const lower = text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  return lower.match(/[a-z0-9\x80-\uffff]+/g) ?? [];
}

function within({ lowest, highest }: IdRange): Sql {
  return sql`id between ${lowest} and ${highest}`;
}

/** A word holds no sign, so nothing in it means anything to `like` or to a tsquery. */
function holdsAll(phrases: readonly Phrase[]): Sql {
  const patterns = phrases.map(({ words, isPrefix }) => `% ${words.join(" ")}${isPrefix ? "" : " "}%`);
  return sql`words like all(${patterns}::text[])`;
}

function lexemeQuery(phrases: readonly Phrase[]): string {
  const cut = (word: string): string => [...word].slice(0, lexemeChars).join("");
  const terms = phrases.flatMap(({ words, isPrefix }) =>
    words.map((word, index) => `'${cut(word)}'${isPrefix && index === words.length - 1 ? ":*" : ""}`),
  );
  return `${[...new Set(terms)].join(" & ")} | '*'`;
}
