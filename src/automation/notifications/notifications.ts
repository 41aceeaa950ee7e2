import { randomUUID } from "node:crypto";
import { limits } from "../../chat/limits.ts";
import {
  type Channel,
  ChannelChanges,
  type ChannelWithSecret,
  NewChannel,
  type Notification,
  NotificationKind,
  Presence,
} from "../../chat/notification.ts";
import { Problem, parse } from "../../chat/problem.ts";
import {
  type ChannelRow,
  channelOf,
  deleteChannel,
  readChannelRow,
  readChannelRows,
  saveChannel,
  updateChannel,
} from "../../store/automation/channels.ts";
import { readChatRow } from "../../store/chats.ts";
import { now } from "../../store/schema/tables.ts";
import type { Store } from "../../store/store.ts";
import { numberedName } from "../../wording/distinct-names.ts";
import { newSecret } from "../signatures.ts";
import type { Viewers } from "./presence.ts";
import { splitTopic } from "./requests.ts";
import type { NotificationSender } from "./sender.ts";
import type { WebPush } from "./web-push.ts";

/** The channels that notify the user of what happens in a chat that nobody is looking at. */
export interface Notifications {
  channels(): Promise<Channel[]>;
  /** A channel with the same URL is replaced. It ends with the token that made it, and a push channel with its device. */
  add(channel: NewChannel, maker?: { deviceId?: string; tokenId?: string }): Promise<ChannelWithSecret>;
  /** Its URL and its secret stay as they are. */
  change(id: string, changes: ChannelChanges): Promise<Channel>;
  remove(id: string): Promise<void>;
  /** Sends one notification now, and rejects with the cause if it is not taken. */
  test(id: string): Promise<Channel>;
  /** Returns what a browser subscribes with. */
  pushKey(): Promise<string>;
  /** Keeps a chat from notifying, for `limits.presenceLifeMs`. */
  notePresence(chatId: string, presence: Presence): Promise<void>;
}

const trial: Notification = {
  kind: "test",
  title: "Throughline",
  text: "Notifications arrive here.",
  path: "/",
  projectId: null,
  chatId: null,
  turnId: null,
};

export function createNotifications(
  store: Store,
  sender: NotificationSender,
  push: WebPush,
  viewers: Viewers,
): Notifications {
  const { db } = store;
  return {
    channels: async () => (await readChannelRows(db)).map(channelOf),
    add: async (channel, maker) => addChannel(store, push, parse(NewChannel, channel), maker),
    change: async (id, changes) => changeChannel(store, id, parse(ChannelChanges, changes)),
    remove: (id) =>
      store.write(({ db }) => readChannelRow(db, id).then(() => deleteChannel(db, id)), { area: "notifications" }),
    async test(id) {
      const message = { id: randomUUID(), notification: trial, createdAt: now() };
      const refusal = await sender.attempt(await readChannelRow(db, id), message);
      if (refusal) throw new Problem("conflict", refusal.cause, "Check that it is running, and the channel's URL.");
      return channelOf(await readChannelRow(db, id));
    },
    pushKey: async () => (await push.keys()).publicKey,
    async notePresence(chatId, presence) {
      await readChatRow(db, chatId);
      viewers.note(chatId, parse(Presence, presence));
    },
  };
}

async function addChannel(
  store: Store,
  push: WebPush,
  input: NewChannel,
  maker: Parameters<Notifications["add"]>[1] = {},
): Promise<ChannelWithSecret> {
  const { format = "json", kinds = NotificationKind.options, keys } = input;
  const { href: url } = new URL(input.url);
  // What could never be sent is refused now.
  if (format === "ntfy") splitTopic(url);
  if (keys) await push.request(url, keys, trial);

  return store.write(
    async ({ db }) => {
      const others = await readChannelRows(db);
      const same = others.find((other) => other.url === url);
      if (!same && others.length >= limits.channels) {
        throw new Problem(
          "too_many",
          `There are ${limits.channels} channels, which is the limit.`,
          "Remove one first.",
        );
      }
      const row: ChannelRow = {
        ...(same ?? { id: randomUUID(), url, deliveredAt: null, createdAt: now() }),
        error: same && !same.unclaimed ? same.error : null,
        name: nameOf(input, same, others),
        format,
        kinds: JSON.stringify([...new Set(kinds)]),
        secret: newSecret(),
        keys: keys ? JSON.stringify(keys) : null,
        // A webhook that was typed into a browser serves the whole installation, and outlasts a sign-out.
        deviceId: (format === "push" && maker.deviceId) || null,
        tokenId: maker.tokenId ?? null,
        unclaimed: 0,
      };
      await saveChannel(db, row);
      return format === "json" ? { ...channelOf(row), secret: row.secret } : channelOf(row);
    },
    { area: "notifications" },
  );
}

/** A browser names its channel itself, so two browsers may well give the same name. */
function nameOf({ name, url, format }: NewChannel, same: ChannelRow | undefined, all: ChannelRow[]): string {
  if (name !== undefined && format !== "push") return name;
  const others = all.filter((other) => other !== same);
  return numberedName(name ?? same?.name ?? new URL(url).host, others);
}

function changeChannel(store: Store, id: string, { name, kinds }: ChannelChanges): Promise<Channel> {
  return store.write(
    async ({ db }) => {
      const row = await readChannelRow(db, id);
      const changes = { name: name ?? row.name, kinds: kinds ? JSON.stringify([...new Set(kinds)]) : row.kinds };
      await updateChannel(db, id, changes);
      return channelOf({ ...row, ...changes });
    },
    { area: "notifications" },
  );
}
