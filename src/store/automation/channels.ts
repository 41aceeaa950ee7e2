import { randomUUID } from "node:crypto";
import type { Updateable } from "kysely";
import type { Channel, Notification } from "../../chat/notification.ts";
import { notFound } from "../../chat/problem.ts";
import { type Database, now, type Tables } from "../schema/tables.ts";

export type ChannelRow = Tables["channels"];
export type DeliveryRow = Tables["deliveries"];

export function channelOf({ url, secret, keys, deviceId, tokenId, unclaimed, ...row }: ChannelRow): Channel {
  return { ...row, host: new URL(url).host, kinds: JSON.parse(row.kinds) };
}

export async function saveChannel(db: Database, row: ChannelRow): Promise<void> {
  await db
    .insertInto("channels")
    .values(row)
    .onConflict((conflict) => conflict.column("id").doUpdateSet(row))
    .execute();
}

export async function updateChannel(db: Database, id: string, changes: Updateable<ChannelRow>): Promise<void> {
  await db.updateTable("channels").set(changes).where("id", "=", id).execute();
}

export async function deleteChannel(db: Database, id: string): Promise<void> {
  await db.deleteFrom("channels").where("id", "=", id).execute();
}

export async function deletePushChannels(db: Database): Promise<void> {
  await db.deleteFrom("channels").where("format", "=", "push").execute();
}

export async function readChannelRow(db: Database, id: string): Promise<ChannelRow> {
  const row = await db.selectFrom("channels").selectAll().where("id", "=", id).executeTakeFirst();
  if (!row) throw notFound("channel", id);
  return row;
}

/** The oldest comes first. */
export function readChannelRows(db: Database): Promise<ChannelRow[]> {
  return db.selectFrom("channels").selectAll().orderBy("createdAt").orderBy("id").execute();
}

export async function insertDelivery(db: Database, channelId: string, notification: Notification): Promise<void> {
  const times = { nextTryAt: now(), createdAt: now() };
  const content = { chatId: notification.chatId, notification: JSON.stringify(notification) };
  await db
    .insertInto("deliveries")
    .values({ id: randomUUID(), channelId, tries: 0, ...content, ...times })
    .execute();
}

export function findNextDelivery(db: Database, channelId: string): Promise<DeliveryRow | undefined> {
  const query = db.selectFrom("deliveries").selectAll().where("channelId", "=", channelId);
  return query.orderBy("nextTryAt").limit(1).executeTakeFirst();
}

export async function postponeDelivery(db: Database, { id, tries }: DeliveryRow, nextTryAt: string): Promise<void> {
  await db
    .updateTable("deliveries")
    .set({ tries: tries + 1, nextTryAt })
    .where("id", "=", id)
    .execute();
}

export async function deleteDelivery(db: Database, id: string): Promise<void> {
  await db.deleteFrom("deliveries").where("id", "=", id).execute();
}
