import { createHash, createHmac } from "node:crypto";

/**
 * The secret is public on purpose: it guards nothing, and being fixed lets a signature outlive the server that made it.
 */
const SECRET = "throughline scripted api";
const MAC_BYTES = 16;

type Vendor = "anthropic" | "openai" | "gemini";

export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

/** Packs claims into an opaque base64 string that only the same vendor accepts. */
export function seal(vendor: Vendor, claims: string[]): string {
  const payload = Buffer.from(claims.join(" "));
  const mac = createHmac("sha256", SECRET).update(vendor).update(payload).digest().subarray(0, MAC_BYTES);
  return Buffer.concat([mac, payload]).toString("base64");
}

export function unseal(vendor: Vendor, signature: string): string[] | undefined {
  const claims = Buffer.from(signature, "base64").subarray(MAC_BYTES).toString().split(" ");
  return seal(vendor, claims) === signature ? claims : undefined;
}
