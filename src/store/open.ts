import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Problem } from "../chat/problem.ts";
import { lockFolder } from "./folder-lock.ts";
import { nameOfDatabase } from "./postgres/url.ts";
import { openSqliteStore } from "./sqlite/database.ts";
import type { Store } from "./store.ts";

/** Names the PostgreSQL database with which a data folder was last opened. */
export const postgresNote = "uses-postgres";

/** Opens PostgreSQL if there is a URL, and otherwise SQLite. Either way, the data folder is this program's alone. */
export async function openStore(dataFolder: string, url: string | undefined): Promise<Store> {
  if (!url) {
    requireOnSqlite(dataFolder);
    return openSqliteStore(dataFolder);
  }
  const { openPostgresStore } = await import("./postgres/database.ts");
  const unlock = lockFolder(dataFolder);
  let store: Store | undefined;
  const close = async (): Promise<void> => void (await (store?.close() ?? Promise.resolve()).finally(unlock));
  try {
    store = await openPostgresStore(url);
    writeFileSync(join(dataFolder, postgresNote), nameOfDatabase(url), { mode: 0o600 });
    return { ...store, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** A shell that lacks the URL would otherwise show, change or back up what SQLite held before the move. */
export function requireOnSqlite(dataFolder: string): void {
  const note = join(dataFolder, postgresNote);
  if (!existsSync(note)) return;
  throw new Problem(
    "invalid",
    `This data folder's chats are in the PostgreSQL database ${readFileSync(note, "utf8")}.`,
    `Set THROUGHLINE_DATABASE_URL. To use SQLite again, without those chats, delete ${note}.`,
  );
}
