import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { sha256 } from "../base/digest.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";

/** Webhooks are signed as Standard Webhooks describes. One that comes in may also be signed as GitHub does it. */

export interface SignedRequest {
  headers: Headers;
  body: Uint8Array;
}

const prefix = "whsec_";

export function newSecret(): string {
  return prefix + randomBytes(32).toString("base64");
}

function standardSignature(secret: string, id: string, timestamp: string, body: Uint8Array | string): string {
  const hmac = createHmac("sha256", Buffer.from(secret.slice(prefix.length), "base64"));
  return `v1,${hmac.update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
}

export function signingHeaders(secret: string, id: string, body: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = standardSignature(secret, id, timestamp, body);
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature };
}

/** Gives what tells this delivery from others. It is covered by the signature, so a replay cannot pass for a new one. */
export function verifySignature(secret: string, { headers, body }: SignedRequest): string {
  const [id, timestamp, signatures] = ["id", "timestamp", "signature"].map((name) => headers.get(`webhook-${name}`));
  if (id && timestamp && signatures) {
    const expected = standardSignature(secret, id, timestamp, body);
    if (!signatures.split(" ").some((given) => isSame(given, expected))) throw wrongSignature();
    requireFresh(timestamp);
    return sha256(id);
  }
  const ofGitHub = headers.get("x-hub-signature-256");
  if (!ofGitHub) {
    const remedy = "Send webhook-id, webhook-timestamp and webhook-signature, or else X-Hub-Signature-256.";
    throw new Problem("unauthorized", "The webhook is not signed.", remedy);
  }
  const expected = createHmac("sha256", secret).update(body).digest("hex");
  if (!isSame(ofGitHub.toLowerCase(), `sha256=${expected}`)) throw wrongSignature();
  return expected;
}

function requireFresh(timestamp: string): void {
  if (Math.abs(Date.now() - Number(timestamp) * 1000) <= limits.signatureAgeMs) return;
  const detail = `The webhook's timestamp is not within ${limits.signatureAgeMs / 60_000} minutes of the server's clock.`;
  throw new Problem("unauthorized", detail, "Sign it again with the time now, in seconds since 1970.");
}

function isSame(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(expected)));
}

function wrongSignature(): Problem {
  const remedy = "Sign the exact bytes of the body with this trigger's newest secret.";
  return new Problem("unauthorized", "The webhook's signature does not match.", remedy);
}
