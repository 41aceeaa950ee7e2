import { lockFolder } from "./folder-lock.ts";
import { openSqliteStore } from "./sqlite.ts";
import type { Store } from "./store.ts";

/** PostgreSQL if there is a URL, and otherwise SQLite. Either way, the data folder is this program's alone. */
export async function openStore(dataFolder: string, url: string | undefined): Promise<Store> {
  if (!url) return openSqliteStore(dataFolder);
  const { openPostgresStore } = await import("./postgres.ts");
  const unlock = lockFolder(dataFolder);
  try {
    const store = await openPostgresStore(url);
    return { ...store, close: () => store.close().finally(unlock) };
  } catch (error) {
    unlock();
    throw error;
  }
}
