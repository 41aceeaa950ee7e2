import { rmSync } from "node:fs";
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
}

export async function writeCredentialsNote(dataFolder: string, db: Database): Promise<void> {
  const credentials = await readCredentials(db);
  if (Object.values(credentials).some((rows) => rows.length > 0))
    writePrivate(join(dataFolder, credentialsNote), JSON.stringify(credentials));
}

/** Those of a data folder's database or else of its note, or null where neither tells. `url` is the restore's target. */
export async function presentCredentials(dataFolder: string, url: string | undefined): Promise<Credentials | null> {
  const ofNote = async (): Promise<Credentials | null> =>
    JSON.parse(readText(join(dataFolder, credentialsNote)) ?? "null");
  return (await ofDatabase(dataFolder, url).catch(() => null)) ?? ofNote().catch(() => null);
}

async function ofDatabase(dataFolder: string, url: string | undefined): Promise<Credentials | null> {
  const name = readText(join(dataFolder, postgresNote));
  if (name === null) {
    let found: Credentials | undefined;
    await readingDatabase(dataFolder, async (db) => {
      found = await readCredentials(db);
    });
    return found ?? null;
  }
  // Other servers may have gone on with it since this one stopped. The target's password is sent to no other host.
  const former = url?.replace(/^([^/]*\/\/[^/?]*)\/[^?]*/, (_, origin) => origin + name.slice(name.lastIndexOf("/")));
  if (!former || former === url || nameOfDatabase(former) !== name) return null;
  return (await import("../store/postgres/database.ts")).withPostgres(former, readCredentials);
}
