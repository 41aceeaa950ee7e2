import { randomUUID } from "node:crypto";
import { limits } from "../chat/limits.ts";
import type { Client } from "../server/client.ts";

/** Keeps a chat from notifying while a terminal shows it. Gives the function that ends this. */
export async function lookAt(api: Client, id: string): Promise<() => Promise<unknown>> {
  const viewer = randomUUID();
  // The output of a script is seen by nobody.
  const say = async (looking: boolean): Promise<unknown> =>
    process.stderr.isTTY &&
    api.chats[":id"].presence.$post({ param: { id }, json: { viewer, looking } }).catch(() => {});
  const repeating = setInterval(say, limits.presenceEveryMs, true).unref();
  await say(true);
  return () => {
    clearInterval(repeating);
    return say(false);
  };
}
