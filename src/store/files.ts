import { sha256 } from "../base/digest.ts";
import type { NewEntry } from "../chat/entry.ts";
import { filesOf } from "../chat/message.ts";
import { Problem } from "../chat/problem.ts";
import type { Database } from "./schema/tables.ts";

/** JSON text never holds a raw control character, so this cannot be mistaken for part of a record. */
const fence = "\u0001";

export async function saveFile(db: Database, content: Uint8Array): Promise<string> {
  const hash = sha256(content);
  await db
    .insertInto("files")
    .values({ hash, content })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  return hash;
}

export async function readFile(db: Database, hash: string): Promise<Uint8Array> {
  const row = await db.selectFrom("files").select("content").where("hash", "=", hash).executeTakeFirst();
  if (!row) throw new Problem("not_found", `There is no stored file ${JSON.stringify(hash)}.`, "Upload it again.");
  return row.content;
}

/** Stores a native record's files once, and leaves their hashes where their base64 stood. */
export async function extractFiles(db: Database, json: string, files: readonly Uint8Array[]): Promise<string> {
  let rest = json;
  for (const content of files) {
    const hash = await saveFile(db, content);
    rest = rest.split(`"${Buffer.from(content).toString("base64")}"`).join(`${fence}${hash}${fence}`);
  }
  return rest;
}

/** Gives back the record byte for byte. */
export async function restoreFiles(db: Database, stored: string): Promise<string> {
  if (!stored.includes(fence)) return stored;
  const parts = stored.split(fence);
  for (const [index, part] of parts.entries()) {
    if (index % 2 === 1) parts[index] = `"${Buffer.from(await readFile(db, part)).toString("base64")}"`;
  }
  return parts.join("");
}

/** Notes the files that an entry needs, so that each can be erased with the last entry that does. */
export async function linkFiles(db: Database, { id, message, files = [] }: NewEntry & { id: string }): Promise<void> {
  const named = filesOf(message?.blocks ?? []).map(({ hash }) => hash);
  for (const hash of new Set(named.length >= files.length ? named : [...named, ...files.map(sha256)])) {
    await db.insertInto("entryFiles").values({ entryId: id, hash }).execute();
  }
}

export async function readFilesOfEntry(db: Database, entryId: string): Promise<string[]> {
  const rows = await db.selectFrom("entryFiles").select("hash").where("entryId", "=", entryId).execute();
  return rows.map(({ hash }) => hash);
}
