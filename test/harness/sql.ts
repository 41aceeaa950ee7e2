import { join } from "node:path";
import { connect, openSqlite } from "../../src/store/sqlite/connection.ts";
import { query } from "./postgres.ts";

/** Runs statements on a SQLite file that no server has open. */
export function changeSqlite(file, text) {
  const database = openSqlite(file);
  database.exec(text);
  database.close();
}

/** Runs one statement behind an installation's back, on whichever database it has, and gives its rows. */
export async function runSql({ env, dataFolder }, text) {
  if (env.THROUGHLINE_DATABASE_URL) return query(env.THROUGHLINE_DATABASE_URL, text);
  const database = connect(join(dataFolder, "throughline.db"), { readOnly: text.startsWith("select") });
  try {
    const statement = database.prepare(text);
    return statement.reader ? statement.all([]) : statement.run([]) && [];
  } finally {
    database.close();
  }
}
