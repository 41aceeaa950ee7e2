import { deletePushChannels } from "./automation/channels.ts";
import { carrySavedProviders, nothingSaved, readSavedProviders, type SavedProviders } from "./saved-providers.ts";
import type { Database, Tables } from "./schema/tables.ts";

/** All that can be revoked or rotated in a database, as it stands at one moment. Devices never outlast a restore. */
export interface Credentials {
  tokens: Tables["tokens"][];
  channels: { id: string; secret: string }[];
  triggers: { id: string; secret: string | null }[];
  /** This is absent where nothing was ever saved. */
  saved?: SavedProviders;
}

/** Names of what a restore did not bring back as it was. */
export interface Ended {
  tokens: string[];
  channels: string[];
  /** The triggers whose webhook has a new secret. */
  webhooks: string[];
}

export const noCredentials: Credentials = { tokens: [], channels: [], triggers: [] };

export async function readCredentials(db: Database): Promise<Credentials> {
  const saved = await readSavedProviders(db);
  return {
    ...(saved !== nothingSaved && { saved }),
    tokens: await db.selectFrom("tokens").selectAll().execute(),
    channels: await db.selectFrom("channels").select(["id", "secret"]).execute(),
    triggers: await db.selectFrom("triggers").select(["id", "secret"]).execute(),
  };
}

/** Makes a restored database honour the credentials that are good now, and no others. */
export async function keepOnlyCredentials(db: Database, good: Credentials, newSecret: () => string): Promise<Ended> {
  const ended: Ended = { tokens: [], channels: [], webhooks: [] };
  for (const table of ["pairings", "devices"] as const) await db.deleteFrom(table).execute();
  await deletePushChannels(db);
  if (good.saved) await carrySavedProviders(db, good.saved);

  const channels = new Map(good.channels.map(({ id, secret }) => [id, secret]));
  for (const { id, name } of await db.selectFrom("channels").select(["id", "name"]).execute()) {
    const secret = channels.get(id);
    if (secret === undefined) {
      await db.deleteFrom("channels").where("id", "=", id).execute();
      ended.channels.push(name);
    } else await db.updateTable("channels").set({ secret }).where("id", "=", id).execute();
  }

  const tokens = new Map(good.tokens.map((token) => [token.id, token]));
  for (const { id, name } of await db.selectFrom("tokens").select(["id", "name"]).execute()) {
    if (tokens.delete(id)) continue;
    await db.deleteFrom("tokens").where("id", "=", id).execute();
    ended.tokens.push(name);
  }
  for (const madeSince of tokens.values()) await db.insertInto("tokens").values(madeSince).execute();

  const triggers = new Map(good.triggers.map(({ id, secret }) => [id, secret]));
  const hooked = db.selectFrom("triggers").select(["id", "name"]).where("secret", "is not", null);
  for (const { id, name } of await hooked.execute()) {
    const secret = triggers.get(id) ?? newSecret();
    await db.updateTable("triggers").set({ secret }).where("id", "=", id).execute();
    if (!triggers.get(id)) ended.webhooks.push(name);
  }
  return ended;
}
