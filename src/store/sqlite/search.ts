import { CompiledQuery, sql } from "kysely";
import type { SearchIndex } from "../search-types.ts";

const definitions = [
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

/** FTS5, which holds the words' places and no text. */
export const sqliteSearch: SearchIndex = {
  definitions,

  async add(db, documents) {
    const insert = "insert into searchText (rowid, words) values (?, ?)";
    // A NUL parts two words, and the escape that would be stored for it would join them.
    for (const { id, words } of documents)
      await db.executeQuery(CompiledQuery.raw(insert, [BigInt(id), words.replaceAll("\0", " ")]));
  },

  async match(db, phrases, range, limit) {
    // Inside quotes nothing is an operator, and a word never holds a quote.
    const query = phrases.map(({ words, isPrefix }) => `"${words.join(" ")}"${isPrefix ? "*" : ""}`).join(" ");
    // As a JavaScript number a large bound would arrive as a real, which the index does not seek to.
    const { rows } = await sql<{ id: number }>`select rowid as id from searchText
    where searchText match ${query} and rowid >= ${BigInt(range.lowest)} and rowid <= ${BigInt(range.highest)}
    order by rowid desc limit ${limit}`.execute(db);
    return rows.map(({ id }) => id);
  },

  async rewriteSome(db, isFirst) {
    const changes = async (): Promise<number> =>
      (await sql<{ count: number }>`select total_changes() as count`.execute(db)).rows[0]?.count ?? 0;
    const before = await changes();
    await sql`insert into searchText (searchText, rank) values ('merge', ${isFirst ? -64n : 64n})`.execute(db);
    return (await changes()) - before > 1;
  },
};
