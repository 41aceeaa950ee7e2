import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { fixtures } from "./transcripts.ts";

/** What the real Gemini CLI, opencode and pi wrote for record-agents.ts. */
export const agents = join(fixtures, "../recorded-agents");

const filesIn = (folder) =>
  readdirSync(join(agents, folder))
    .sort()
    .map((name) => join(agents, folder, name));
export const geminiFile = () => filesIn("gemini/shop/chats").at(-1);
export const piFile = () => filesIn("pi")[0];

export const recordsOf = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
export const opencodeRows = () => recordsOf(join(agents, "opencode/rows.jsonl"));

/** Writes rows as opencode does. It prepares no statement, so closing the connection really ends it. */
export function insertRows(database, rows) {
  const literal = (value) => {
    if (value === null || typeof value === "number") return String(value);
    return `'${(typeof value === "string" ? value : JSON.stringify(value)).replaceAll("'", "''")}'`;
  };
  const statements = rows.map(
    ({ table, ...row }) => `create table if not exists ${table} (${Object.keys(row)}, primary key (id));
      insert or replace into ${table} (${Object.keys(row)}) values (${Object.values(row).map(literal)});`,
  );
  database.exec(`begin; ${statements.join("")} commit`);
}

export function openOpencode(path, rows = opencodeRows()) {
  const database = new DatabaseSync(path);
  database.exec("pragma journal_mode = wal; pragma synchronous = off");
  insertRows(database, rows);
  return database;
}

export function saveOpencode(folder) {
  openOpencode(join(folder, "opencode.db")).close();
  return join(folder, "opencode.db");
}
