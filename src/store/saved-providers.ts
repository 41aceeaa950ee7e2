import type { ProviderConfig } from "../chat/config.ts";
import type { Database } from "./schema/tables.ts";
import { closeSqlite, openSqlite } from "./sqlite/connection.ts";

/** It is stored whole, address included, so that no change to config.json or the environment can redirect its key. */
export interface SavedProvider extends Omit<ProviderConfig, "apiKeyEnv"> {
  name: string;
  apiKey?: string;
}

/** The accounts and providers that the owner has saved. They are one row among the secrets. */
export interface SavedProviders {
  accounts: { name: string; apiKey: string }[];
  providers: SavedProvider[];
  /** The names of removed providers, which chats may still have. */
  removed: string[];
  /** Replaced and removed keys are sent nowhere. They are kept because stored text may hold them. */
  formerKeys: string[];
}

export const nothingSaved: SavedProviders = { accounts: [], providers: [], removed: [], formerKeys: [] };

const rowName = "providers";

export function keysInUse({ accounts, providers }: SavedProviders): string[] {
  return [...accounts, ...providers].flatMap(({ apiKey }) => apiKey ?? []);
}

export function allKeysOf(saved: SavedProviders): string[] {
  return [...keysInUse(saved), ...saved.formerKeys];
}

export async function readSavedProviders(db: Database): Promise<SavedProviders> {
  const row = await db.selectFrom("secrets").select("value").where("name", "=", rowName).executeTakeFirst();
  return row ? JSON.parse(row.value) : nothingSaved;
}

export async function saveProviders(db: Database, saved: SavedProviders): Promise<void> {
  const value = JSON.stringify(saved);
  await db
    .insertInto("secrets")
    .values({ name: rowName, value })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ value }))
    .execute();
}

/** Lays what is saved now over a restored database, whose own providers stay unless they were removed since. */
export async function carrySavedProviders(db: Database, present: SavedProviders): Promise<void> {
  const known = [...present.providers.map(({ name }) => name), ...present.removed];
  const restored = await readSavedProviders(db);
  const providers = [...present.providers, ...restored.providers.filter(({ name }) => !known.includes(name))];
  await saveProviders(db, { ...present, providers, removed: [...new Set([...present.removed, ...restored.removed])] });
}

/** Takes the saved keys out of a copy of the database, in any format and however short they are, and gives them. */
export function takeSavedKeys(file: string): string[] {
  const db = openSqlite(file);
  try {
    if (!db.prepare("select 1 from sqlite_schema where name = 'secrets'").get()) return [];
    const row = db.prepare("select value from secrets where name = ?").get(rowName);
    if (!row) return [];
    const saved: SavedProviders = JSON.parse(row.value);
    const providers = saved.providers.map(({ apiKey, ...provider }) => provider);
    const value = JSON.stringify({ ...nothingSaved, providers, removed: saved.removed });
    db.prepare("update secrets set value = ? where name = ?").run(value, rowName);
    // The file's free space holds this row's earlier versions.
    db.exec("vacuum");
    return allKeysOf(saved);
  } finally {
    closeSqlite(db);
  }
}
