import { CompiledQuery, sql } from "kysely";
import type { Database } from "./schema.ts";

// All of search that only SQLite can run. The index holds no text and knows no language: it is given words that are
// already folded, and gives back the ids of documents.

/** Words that must stand together. With `isPrefix`, the last may go on. */
export interface Phrase {
  words: string[];
  isPrefix: boolean;
}

/** Triggers fill the queue in the transaction of the change, so no way of adding a message can forget to. */
export async function createSearchIndex(db: Database): Promise<void> {
  const statements = [
    "create virtual table searchText using fts5(words, content='', contentless_delete=1, tokenize='ascii')",
    "create table searchQueue (id integer primary key, entryId text, chatId text)",
    // Tool results are the bulk of a history, and are not searched.
    `create trigger queueMessage after insert on entries when new.message not like '{"role":"tool"%'
      begin insert into searchQueue (entryId) values (new.id); end`,
    `create trigger queueTitle after insert on chats when new.title is not null
      begin insert into searchQueue (chatId) values (new.id); end`,
    `create trigger queueNewTitle after update of title on chats when new.title is not old.title
      begin insert into searchQueue (chatId) values (new.id); end`,
    `create trigger forgetDocument after delete on searchDocuments
      begin delete from searchText where rowid = old.id; end`,
  ];
  for (const statement of statements) await sql.raw(statement).execute(db);
}

/** Ids must rise: any other order makes the index write a segment for each step back. */
export async function indexWords(db: Database, documents: readonly { id: number; words: string }[]): Promise<void> {
  const insert = "insert into searchText (rowid, words) values (?, ?)";
  for (const { id, words } of documents) await db.executeQuery(CompiledQuery.raw(insert, [BigInt(id), words]));
}

/** The documents in a range of ids that hold every phrase, highest first. It reads no more than it returns. */
export async function matchDocuments(
  db: Database,
  phrases: readonly Phrase[],
  range: { lowest: number; highest: number },
  limit: number,
): Promise<number[]> {
  // Inside quotes nothing is an operator, and a word never holds a quote.
  const query = phrases.map(({ words, isPrefix }) => `"${words.join(" ")}"${isPrefix ? "*" : ""}`).join(" ");
  // As a JavaScript number a bound would arrive as a real, which the index does not seek to.
  const { rows } = await sql<{ id: number }>`select rowid as id from searchText
    where searchText match ${query} and rowid >= ${BigInt(range.lowest)} and rowid <= ${BigInt(range.highest)}
    order by rowid desc limit ${limit}`.execute(db);
  return rows.map(({ id }) => id);
}

/** The words of an erased document stay in the index until it is rewritten. This rewrites a piece, and says if more is left. */
export async function rewriteSomeOfIndex(db: Database, isFirst: boolean): Promise<boolean> {
  const changes = async (): Promise<number> =>
    (await sql<{ count: number }>`select total_changes() as count`.execute(db)).rows[0]?.count ?? 0;
  const before = await changes();
  await sql`insert into searchText (searchText, rank) values ('merge', ${isFirst ? -64n : 64n})`.execute(db);
  return (await changes()) - before > 1;
}
