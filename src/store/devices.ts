import type { Device } from "../chat/device.ts";
import { deletePushChannels } from "./automation/channels.ts";
import { type Database, now, type Tables } from "./schema/tables.ts";

const shown = ["id", "name", "user", "createdAt", "usedAt"] as const;

export async function insertDevice(db: Database, device: Tables["devices"]): Promise<void> {
  await db.insertInto("devices").values(device).execute();
}

/** The one that was used last comes first. */
export function readDevices(db: Database): Promise<Device[]> {
  return db.selectFrom("devices").select(shown).orderBy("usedAt", "desc").orderBy("id").execute();
}

type Secrets = Pick<Tables["devices"], "hash" | "keyHash">;

export function findDevice(db: Database, hash: string): Promise<(Device & Pick<Secrets, "keyHash">) | undefined> {
  return db.selectFrom("devices").select(shown).select("keyHash").where("hash", "=", hash).executeTakeFirst();
}

export async function setFirstDeviceKey(db: Database, { hash, keyHash }: Secrets): Promise<void> {
  await db.updateTable("devices").set({ keyHash }).where("hash", "=", hash).where("keyHash", "is", null).execute();
}

export async function replaceDeviceSecrets(db: Database, id: string, secrets: Secrets): Promise<void> {
  await db.updateTable("devices").set(secrets).where("id", "=", id).execute();
}

export async function noteDeviceUse(db: Database, id: string): Promise<void> {
  await db.updateTable("devices").set({ usedAt: now() }).where("id", "=", id).execute();
}

/** Returns false if there was none. */
export async function deleteDevice(db: Database, id: string): Promise<boolean> {
  return (await db.deleteFrom("devices").where("id", "=", id).executeTakeFirst()).numDeletedRows > 0;
}

/** Ends what was let in under another token of the server's: devices, unused pairings and push channels. */
export async function deleteDevicesOfOtherIssuers(db: Database, issuer: string): Promise<void> {
  const { numDeletedRows } = await db.deleteFrom("devices").where("issuer", "<>", issuer).executeTakeFirst();
  const last = await db.selectFrom("secrets").select("value").where("name", "=", "issuer").executeTakeFirst();
  if (last?.value === issuer) return;
  await db.deleteFrom("secrets").where("name", "=", "issuer").execute();
  await db.insertInto("secrets").values({ name: "issuer", value: issuer }).execute();
  if (!last && numDeletedRows === 0n) return;
  await db.deleteFrom("pairings").execute();
  await deletePushChannels(db);
}

export async function insertPairing(db: Database, pairing: Tables["pairings"]): Promise<void> {
  await db.deleteFrom("pairings").where("expiresAt", "<", now()).execute();
  await db.insertInto("pairings").values(pairing).execute();
}

/**
 * Uses a pairing up, and gives the user of the device that made it. Returns undefined if it is unknown or has expired.
 */
export async function takePairing(db: Database, hash: string): Promise<Pick<Device, "user"> | undefined> {
  const taken = await db.deleteFrom("pairings").where("hash", "=", hash).returningAll().executeTakeFirst();
  if (!taken || taken.expiresAt < now()) return undefined;
  const maker = await db.selectFrom("devices").select("user").where("id", "=", taken.deviceId).executeTakeFirst();
  return { user: maker?.user ?? null };
}
