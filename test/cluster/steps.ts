import { beforeAll, expect, onTestFinished } from "vitest";
import { startCluster } from "../harness/cluster.ts";

export const filler = "Some filler. ".repeat(8000);

/** Short enough for a test to wait out, and long enough for a loaded machine to renew. */
export const shortLease = { cluster: { leaseSeconds: 4 } };

export async function cluster(options) {
  const it = await startCluster(options);
  onTestFinished(it.close);
  return it;
}

/** A cluster for all tests of a `describe`, which must harm none of its servers. It is filled in before the first. */
export function sharedCluster(options) {
  const it = {};
  beforeAll(async () => Object.assign(it, await startCluster(options)).close);
  return it;
}

export async function promptsOf(node, chat) {
  return (await node.messages(chat)).flatMap(({ role, blocks }) =>
    role === "user" ? blocks.at(-1).text.slice(0, 30) : [],
  );
}

export function idsOf(...streams) {
  return streams.flatMap(({ seen }) => seen.flatMap(({ id }) => id ?? []));
}

/** Waits until the streams have, between them and in order, each of the chat's stored events once. */
export async function expectNoGap(it, chat, ...streams) {
  const [{ last }] = await it.sql(`select "lastEventId"::int as last from chats where id = $1`, [chat.id]);
  await expect
    .poll(() => idsOf(...streams).slice(0, last))
    .toEqual(Array.from({ length: last }, (_, index) => index + 1));
}

export async function statesOf(node) {
  return (await node.get("/api/nodes")).items.map(({ state }) => state).sort();
}
