import { sql } from "kysely";
import type { Verification } from "../../chat/backup.ts";
import { limits } from "../../chat/limits.ts";
import { logChecks, missingFiles } from "../log-checks.ts";
import type { Database } from "../schema/tables.ts";

/** Writes a check for each foreign key. A restore or a replica may have loaded rows with the keys switched off. */
const keyChecks = `select format(
    'select %L from %s as child where %I is not null and not exists (select from %s where %I = child.%I)',
    format('A row of %s names a missing row of %s', conrelid::regclass, confrelid::regclass),
    conrelid::regclass, own.attname, confrelid::regclass, named.attname, own.attname)
  from pg_constraint
  join pg_attribute as own on own.attrelid = conrelid and own.attnum = conkey[1]
  join pg_attribute as named on named.attrelid = confrelid and named.attnum = confkey[1]
  where contype = 'f' and connamespace = quote_ident(current_schema())::regnamespace`;

const brokenIndexes = `select 'The index ' || relname || ' is not valid' from pg_index join pg_class on oid = indexrelid
  where not indisvalid and relnamespace = quote_ident(current_schema())::regnamespace`;

const searchChecks = [
  `select 'Document ' || id || ' is not in the index' from "searchDocuments"
    where not exists (select from "searchText" where "searchText".id = "searchDocuments".id)`,
  `select 'The prompt ' || id || ' is neither indexed nor waiting to be' from entries
    where message like '{"role":"user"%' and message ~ '"text":"[^"\\\\]*[a-z]'
    and not exists (select from "searchDocuments" where "entryId" = entries.id)
    and not exists (select from "searchJobs" where "entryId" = entries.id)`,
];

const changedFiles = `select 'File ' || hash || ' is not what was stored' from files
  where encode(sha256(content), 'hex') <> hash`;

/** It only reads, and does so in a transaction, so that all checks see the same moment. */
export async function checkPostgres(db: Database): Promise<Verification> {
  const sentencesOf = async (query: string): Promise<string[]> =>
    (await sql.raw<object>(query).execute(db)).rows.flatMap(Object.values);
  const all = {
    database: [brokenIndexes, ...(await sentencesOf(keyChecks))],
    log: logChecks,
    search: searchChecks,
    attachments: [changedFiles, missingFiles],
  };
  const checks: Verification["checks"] = [];
  for (const name of Object.keys(all) as (keyof typeof all)[]) {
    const faults: string[] = [];
    for (const query of all[name]) faults.push(...(await sentencesOf(`${query} limit ${limits.reportedFaults}`)));
    checks.push({ name, faults: [...new Set(faults)] });
  }
  return { ok: checks.every(({ faults }) => faults.length === 0), checks };
}

/** SQLite has this function built in, and PostgreSQL an equal from version 16 on. */
export const jsonValid = `create or replace function json_valid(text) returns boolean language plpgsql as $$ begin
  return $1::json is not null; exception when others then return false; end $$`;
