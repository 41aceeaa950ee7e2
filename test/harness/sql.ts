import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { query } from "./postgres.ts";

/** Runs one statement behind an installation's back, on whichever database it has, and gives its rows. */
export async function runSql({ env, dataFolder }, text) {
  if (env.THROUGHLINE_DATABASE_URL) return query(env.THROUGHLINE_DATABASE_URL, text);
  const database = new Sqlite(join(dataFolder, "throughline.db"));
  try {
    const statement = database.prepare(text);
    return statement.reader ? statement.all() : statement.run() && [];
  } finally {
    database.close();
  }
}
