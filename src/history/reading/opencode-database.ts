import { existsSync, realpathSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { digest } from "../../base/digest.ts";
import { messageOf } from "../../base/errors.ts";
import { Problem } from "../../chat/problem.ts";
import { countIn, type Fields, stringIn } from "./fields.ts";
import type { ListedSession, SessionStore, StoredMessage } from "./opencode-store.ts";
import { parseRecord } from "./salvage.ts";

// The database also holds the user's credentials. No query here names a table but `session`, `message` and `part`.

/** Gives the rows in no set order. In `from`, `given()` stands for the value. */
type Query = (columns: string[], from: string, value?: unknown) => Fields[];

const sessionColumns = ["id", "parent_id", "directory", "title", "revert", "time_created"];

/** opencode adds and drops columns, so any of these that a table lacks is read as null. */
const columnsOf = {
  session: sessionColumns,
  message: ["id", "session_id", "time_created", "time_updated", "data"],
  part: ["id", "message_id", "time_updated", "data"],
};

/** Only a session's last message changes, so its stamp needs no more than that and the indexes. */
const sessionsWithEnds = `(
  select session.*, last.id as last_id, last.time_updated as last_updated,
    (select count(*) from message where session_id = session.id) as messages,
    (select count(*) || ' ' || total(time_updated) from part where message_id = last.id) as last_parts
  from session left join message as last on last.id =
    (select id from message where session_id = session.id order by time_created desc, id desc limit 1))`;

const firstPart = `(
  select data from part
  where message_id = (select id from message where session_id = given() order by time_created, id limit 1)
  order by id limit 1)`;

export const database: SessionStore = {
  list: (path) =>
    withDatabase(path, async (query) => {
      if (query(["name"], "pragma_table_info('part') where name in ('message_id', 'data')").length < 2) return null;
      const rows = query([...sessionColumns, "last_id", "last_updated", "messages", "last_parts"], sessionsWithEnds);
      // Adding up the true sizes would read the whole file.
      const bytesPerMessage = statSync(path).size / rows.reduce((sum, row) => sum + countIn(row.messages), 1);
      return rows.sort(inOrder).map((row): ListedSession => {
        const messages = countIn(row.messages);
        const [prompt] = row.parent_id ? query(["data"], firstPart, row.id) : [];
        return {
          info: infoOf(row),
          hasMessages: messages > 0,
          prompt: stringIn(parseRecord(String(prompt?.data))?.fields.text),
          row: { id: String(row.id), stamp: digest(row), bytes: Math.round(messages * bytesPerMessage) },
        };
      });
    }),

  read: ({ path, row }, take, damage) =>
    withDatabase(path, async (query) => {
      const recordsOf = (from: string, id: unknown, line: number): Fields[] =>
        query(["id", "data"], from, id)
          .sort(inOrder)
          .flatMap(({ id, data }) => {
            const record = parseRecord(String(data));
            if (!record) damage.push({ line, detail: `The row ${id} is not JSON, and was left out.` });
            return record ? { ...record.fields, id } : [];
          });
      async function* messages(): AsyncGenerator<StoredMessage> {
        const rows = query(["id", "time_created"], "message where session_id = given()", row?.id);
        for (const [index, { id }] of rows.sort(inOrder).entries()) {
          // In this order, a message that is read as finished has all of its parts.
          const [info] = recordsOf("message where id = given()", id, index + 1);
          if (info) yield { info, parts: recordsOf("part where message_id = given()", id, index + 1) };
        }
      }
      const [session = { id: row?.id }] = query(sessionColumns, "session where id = given()", row?.id);
      await take(infoOf(session), messages());
    }),
};

function inOrder(a: Fields, b: Fields): number {
  return Number(a.time_created) - Number(b.time_created) || (String(a.id) < String(b.id) ? -1 : 1);
}

/** Gives a session's row the shape that it has in opencode's files. */
function infoOf({ id, parent_id, directory, title, revert, time_created }: Fields): Fields {
  const reverted = parseRecord(String(revert))?.fields;
  return { id, parentID: parent_id, directory, title, revert: reverted, time: { created: time_created } };
}

/**
 * Values pass through two functions, and no statement is prepared. One would keep the closed connection, with its files
 * and its locks on another program's database, until it is garbage collected.
 */
async function withDatabase<Result>(path: string, use: (query: Query) => Promise<Result>): Promise<Result> {
  const { openSqlite } = await import("../../store/sqlite/connection.ts");
  const file = realpathSync(path);
  const { parameters, pragma = "" } = accessTo(file);
  const connection = explained(() => openSqlite(`${pathToFileURL(file)}?${parameters}`, { readOnly: true }));
  let [given, rows, tables] = ["", [] as unknown[][], ""];
  const query: Query = (columns, from, value) => {
    [given, rows] = [String(value), []];
    explained(() => connection.exec(`${tables} select take(${columns.join()}) from ${from}`));
    return rows.map((cells) => Object.fromEntries(columns.map((name, index) => [name, cells[index]])));
  };
  try {
    connection.function("given", { deterministic: true }, () => given);
    connection.function("take", { varargs: true }, (...cells: unknown[]) => rows.push(cells));
    explained(() => connection.exec(pragma));
    tables = completedTables(query);
    return await use(query);
  } finally {
    connection.close();
  }
}

/** Gives the clause by which each table has all the columns that are read. */
function completedTables(query: Query): string {
  const tables = Object.entries(columnsOf).flatMap(([table, wanted]) => {
    const present = query(["name"], `pragma_table_info('${table}')`).map(({ name }) => name);
    const columns = wanted.map((name) => (present.includes(name) ? name : `null as ${name}`));
    const isPartial = present.length > 0 && wanted.some((name) => !present.includes(name));
    return isPartial ? `${table} as not materialized (select ${columns.join()} from main.${table})` : [];
  });
  return tables.length > 0 ? `with ${tables.join()}` : "";
}

/** Even a reader makes SQLite create the log of writes and its index, so each state needs its own way to open. */
function accessTo(file: string): { parameters: string; pragma?: string } {
  const log = statSync(`${file}-wal`, { throwIfNoEntry: false });
  if (log && existsSync(`${file}-shm`)) return { parameters: "readonly_shm=1" };
  if (!log?.size) return { parameters: "immutable=1" };
  // A log with no index is a copy that nothing writes to. These keep the index in memory.
  const vfs = process.platform === "win32" ? "win32-none" : "unix-none";
  return { parameters: `vfs=${vfs}`, pragma: "pragma locking_mode = exclusive" };
}

/** An error of SQLite's would be taken for a fault of our own database, and end the whole import. */
function explained<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    const cause = `The database cannot be read: ${messageOf(error)}.`;
    throw new Problem("invalid", cause, "Close the program that uses it, and import it again.");
  }
}
