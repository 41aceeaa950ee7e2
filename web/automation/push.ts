import type { Channel } from "../../src/chat/notification.ts";
import { Problem } from "../../src/chat/problem.ts";
import { api, unwrap } from "../api/client.ts";
import { load, save } from "../app/storage.ts";

/** Browsers offer push only on HTTPS and localhost, and an iPhone only to an app on its home screen. */
export const canPush = "serviceWorker" in navigator && "PushManager" in window;

const channelKey = "push-channel";

export function ownChannelId(): string | undefined {
  return load<string>(channelKey);
}

export async function turnPushOn(): Promise<void> {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Problem("forbidden", "This browser blocks notifications from here.", "Allow them in its site settings.");
  }
  const { publicKey } = await unwrap(api["push-key"].$get());
  const { pushManager } = await navigator.serviceWorker.ready;
  // An older subscription may have run out, or be tied to the key of another data folder.
  await (await pushManager.getSubscription())?.unsubscribe();
  await addChannel(await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey }));
}

/** The server sends nothing to a channel whose browser it does not know, until that browser adds it again. */
export async function claimPush(): Promise<void> {
  if (!canPush || !ownChannelId()) return;
  const { items } = await unwrap(api.channels.$get({ query: {} }));
  const own = items.find(({ id, error }) => id === ownChannelId() && error !== null);
  const subscription = own && (await (await navigator.serviceWorker.ready).pushManager.getSubscription());
  if (subscription) await addChannel(subscription, own);
}

async function addChannel(subscription: PushSubscription, earlier?: Channel): Promise<void> {
  const { p256dh = "", auth = "" } = subscription.toJSON().keys ?? {};
  const name = `Browser on ${/iPhone|iPad|Android|Mac|Windows/.exec(navigator.userAgent)?.[0] ?? "Linux"}`;
  const json = {
    format: "push",
    name: earlier?.name ?? name,
    kinds: earlier?.kinds,
    url: subscription.endpoint,
    keys: { p256dh, auth },
  } as const;
  save(channelKey, (await unwrap(api.channels.$post({ json }))).id);
}
