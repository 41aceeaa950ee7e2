import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { digest, sha256 } from "../base/digest.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import {
  addKeyedRequest,
  changeKeyedRequest,
  deleteKeyedRequest,
  deleteKeyedRequestsBefore,
  findKeyedRequest,
  type KeyedRequest,
} from "../store/keyed-requests.ts";
import { now } from "../store/schema/tables.ts";
import type { Store } from "../store/store.ts";

/**
 * Runs `work` once for a key, and gives every repeat the first result, which must survive JSON. If `work` rejects, the
 * key is free again. Neither the key nor the input is stored, and the result is encrypted with the key.
 */
export async function runOnce<Result>(
  store: Store,
  key: string,
  input: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const request = { id: digest("id", key), inputDigest: digest("input", key, input), result: null };
  for (;;) {
    if (await claim(store, { ...request, updatedAt: now() })) return runClaimed(store, request.id, key, work);
    const result = await waitForFirst(store, request);
    if (result !== null) return JSON.parse(decrypt(result, key)).value;
  }
}

function claim(store: Store, request: KeyedRequest): Promise<boolean> {
  return store.write(
    async ({ db }) => {
      await deleteKeyedRequestsBefore(db, new Date(Date.now() - limits.idempotencyKeyMs).toISOString());
      return addKeyedRequest(db, request);
    },
    { area: "requests" },
  );
}

async function runClaimed<Result>(store: Store, id: string, key: string, work: () => Promise<Result>): Promise<Result> {
  // A failed write leaves the claim as a crash would, so the work is still not done twice.
  const note = (changes: Partial<KeyedRequest>): Promise<void> =>
    store
      .write(({ db }) => changeKeyedRequest(db, id, { ...changes, updatedAt: now() }), { area: "requests" })
      .catch(() => {});
  const renewal = setInterval(() => note({}), limits.keyedRequestLifeMs / 4);
  try {
    const value = await work();
    await note({ result: encrypt(JSON.stringify({ value }), key) });
    return value;
  } catch (error) {
    await store.write(({ db }) => deleteKeyedRequest(db, id), { area: "requests" }).catch(() => {});
    throw error;
  } finally {
    clearInterval(renewal);
  }
}

/** Returns null if the first request failed. It may be running on another server, so only the database can tell. */
async function waitForFirst(
  { db }: Store,
  { id, inputDigest }: Pick<KeyedRequest, "id" | "inputDigest">,
): Promise<string | null> {
  for (;;) {
    const first = await findKeyedRequest(db, id);
    if (!first) return null;
    if (first.inputDigest !== inputDigest) {
      const detail = "This idempotency key was used for a different request.";
      throw new Problem("conflict", detail, "Use a new key for a new request.");
    }
    if (first.result !== null) return first.result;
    if (Date.now() - Date.parse(first.updatedAt) > limits.keyedRequestLifeMs) {
      const detail = "The server stopped in the middle of this request, and may have carried it out.";
      throw new Problem("conflict", detail, "See whether it did. If not, send it again, with a new idempotency key.");
    }
    await delay(limits.keyedRequestPollMs);
  }
}

function cipherKeyOf(key: string): Buffer {
  return Buffer.from(sha256(`result:${key}`), "hex");
}

function encrypt(text: string, key: string): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv("aes-256-gcm", cipherKeyOf(key), nonce);
  const content = Buffer.concat([cipher.update(text), cipher.final()]);
  return [nonce, cipher.getAuthTag(), content].map((part) => part.toString("base64")).join(".");
}

function decrypt(stored: string, key: string): string {
  const [nonce, tag, content] = stored.split(".").map((part) => Buffer.from(part, "base64")) as [
    Buffer,
    Buffer,
    Buffer,
  ];
  const decipher = createDecipheriv("aes-256-gcm", cipherKeyOf(key), nonce).setAuthTag(tag);
  return Buffer.concat([decipher.update(content), decipher.final()]).toString();
}
