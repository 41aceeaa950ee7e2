import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { credentialsNote } from "../operations/backups.ts";
import { type Credentials, readCredentials } from "../store/credentials.ts";
import { postgresNote } from "../store/open.ts";
import { nameOfDatabase } from "../store/postgres/url.ts";
import type { Database } from "../store/schema/tables.ts";
import { readingDatabase } from "../store/sqlite/database.ts";
import { readText, writePrivate } from "./data-folder.ts";

// A restore must know which credentials are still good, and is most often needed when the database is damaged or gone.
// So an orderly stop leaves a note of them. A start removes it, since a crash would leave it out of date.

export function removeCredentialsNote(dataFolder: string): void {
  rmSync(join(dataFolder, credentialsNote), { force: true });
  try {
    // A SQLite file that was left behind by a move to PostgreSQL must never be taken for the present.
    if (existsSync(join(dataFolder, postgresNote))) writePrivate(join(dataFolder, credentialsNote), "null");
  } catch {
    // A full disk must not keep the server from starting.
  }
}

export async function writeCredentialsNote(dataFolder: string, db: Database): Promise<void> {
  const credentials = await readCredentials(db);
  const { saved, ...tables } = credentials;
  if (saved || Object.values(tables).some((rows) => rows.length > 0))
    writePrivate(join(dataFolder, credentialsNote), JSON.stringify(credentials));
}

/** Returns the credentials of a data folder, or null where they are unknown. `url` is the restore's target. */
export async function presentCredentials(dataFolder: string, url: string | undefined): Promise<Credentials | null> {
  const name = readText(join(dataFolder, postgresNote));
  // Other servers may have gone on with the database since this one stopped.
  let found = name && url ? await ofPostgres(name, url).catch(() => null) : null;
  try {
    const note = readText(join(dataFolder, credentialsNote));
    if (note !== null) return found ?? JSON.parse(note);
    if (name === null)
      await readingDatabase(dataFolder, async (db) => {
        found = await readCredentials(db);
      });
  } catch {
    // What cannot be read must not stop its own replacement.
  }
  return found;
}

/** The target's password is sent to no other host, so only a database beside it can be read. */
async function ofPostgres(name: string, url: string): Promise<Credentials | null> {
  const former = url.replace(/^([^/]*\/\/[^/?]*)\/[^?]*/, (_, origin) => origin + name.slice(name.lastIndexOf("/")));
  if (former === url || nameOfDatabase(former) !== name) return null;
  return (await import("../store/postgres/database.ts")).withPostgres(former, readCredentials);
}
