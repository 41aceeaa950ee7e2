import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { Verification } from "../chat/backup.ts";
import { limits } from "../chat/limits.ts";
import { logChecks, missingFiles } from "./log-checks.ts";
import { currentFormat } from "./migrate.ts";
import { checkPostgres } from "./postgres/verify.ts";
import { databaseName, readSqliteFormat } from "./sqlite/database.ts";

/** Each query gives one sentence for each fault. `sha256` is added to SQLite for them. */
const checks: Record<Verification["checks"][number]["name"], string[]> = {
  database: [
    "select integrity_check from pragma_integrity_check where integrity_check <> 'ok'",
    `select 'A row of ' || "table" || ' names a missing row of ' || parent from pragma_foreign_key_check`,
  ],
  log: logChecks,
  search: [
    "select 'Document ' || id || ' is not in the index' from searchDocuments where id not in (select id from searchText_docsize)",
    "select 'The index holds the erased document ' || id from searchText_docsize where id not in (select id from searchDocuments)",
    `select 'The prompt ' || id || ' is neither indexed nor waiting to be' from entries
      where case when json_valid(message) then message ->> 'role' = 'user' and message ->> '$.blocks[#-1].text' glob '*[a-z]*' end
      and id not in (select "entryId" from searchDocuments where "entryId" is not null)
      and id not in (select "entryId" from searchJobs where "entryId" is not null)`,
  ],
  attachments: [
    "select 'File ' || hash || ' is not what was stored' from files where sha256(content) <> hash",
    missingFiles,
  ],
};

/**
 * The checks run in a thread of its own, because one of these queries can take a minute, and all must see the same
 * moment.
 */
const threadSource = `
  const { parentPort, workerData: { driver, file, checks, most, timeout } } = require("node:worker_threads");
  const db = new (require(driver).DatabaseSync)(file, { readOnly: true, returnArrays: true, timeout });
  db.function("sha256", (content) => require("node:crypto").createHash("sha256").update(content).digest("hex"));
  db.exec("pragma cache_size = -16000; begin");
  const faultsOf = (query) => {
    try {
      return db.prepare(query + " limit " + most).all().flat();
    } catch (error) {
      return ["It cannot be read: " + error.message];
    }
  };
  const results = checks.map(([name, queries]) => ({ name, faults: [...new Set(queries.flatMap(faultsOf))] }));
  if (db.isTransaction) db.exec("rollback");
  db.close();
  parentPort.postMessage(results);`;

export function firstFault({ checks }: Verification): string | undefined {
  return checks.flatMap(({ faults }) => faults)[0];
}

/** Checks PostgreSQL, or else the database of a data folder or a backup, also while a server runs. It only reads. */
export async function verifyDatabase(folder: string, url?: string): Promise<Verification> {
  if (url) return (await import("./postgres/database.ts")).inSnapshot(url, checkPostgres);
  // The other checks name tables that an older format may lack.
  const isCurrent = (await readSqliteFormat(folder)) === currentFormat;
  const workerData = {
    driver: createRequire(import.meta.url).resolve("@photostructure/sqlite"),
    file: join(folder, databaseName),
    checks: Object.entries(checks).filter(([name]) => isCurrent || name === "database"),
    most: limits.reportedFaults,
    timeout: limits.sqliteBusyMs,
  };
  const thread = new Worker(threadSource, { eval: true, execArgv: [], workerData });
  const [results] = (await once(thread, "message")) as [Verification["checks"]];
  return { ok: results.every(({ faults }) => faults.length === 0), checks: results };
}
