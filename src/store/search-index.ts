import { sql } from "kysely";
import { postgresSearch } from "./postgres/search.ts";
import { isPostgres } from "./postgres/sql.ts";
import type { Database } from "./schema/tables.ts";
import type { SearchIndex } from "./search-types.ts";
import { sqliteSearch } from "./sqlite/search.ts";

export function searchIndexOf(db: Database): SearchIndex {
  return isPostgres(db) ? postgresSearch : sqliteSearch;
}

export async function createSearchIndex(db: Database): Promise<void> {
  for (const statement of searchIndexOf(db).definitions) await sql.raw(statement).execute(db);
}
