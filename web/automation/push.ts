import { Problem } from "../../src/chat/problem.ts";
import { api, unwrap } from "../api/client.ts";
import { load, save } from "../app/storage.ts";

/** Browsers offer it only on HTTPS and localhost, and an iPhone only to an app on its home screen. */
export const canPush = "serviceWorker" in navigator && "PushManager" in window;

const channelKey = "push-channel";

/** The channel that this browser last made for itself. */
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
  const subscription = await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: publicKey });
  const { p256dh = "", auth = "" } = subscription.toJSON().keys ?? {};
  const name = `Browser on ${/iPhone|iPad|Android|Mac|Windows/.exec(navigator.userAgent)?.[0] ?? "Linux"}`;
  const json = { format: "push", name, url: subscription.endpoint, keys: { p256dh, auth } } as const;
  save(channelKey, (await unwrap(api.channels.$post({ json }))).id);
}
