import { hash } from "node:crypto";

export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content);
}

/** Returns a short fingerprint of some values, to tell later whether any of them changed. */
export function digest(...values: unknown[]): string {
  return sha256(JSON.stringify(values)).slice(0, 32);
}

/** Returns a UUID that is the same whenever the values are. */
export function derivedUuid(...values: unknown[]): string {
  return digest(...values).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12})$/, "$1-$2-4$3-8$4-$5");
}

/** A client cannot choose an id itself, since that of an erased chat would give it whatever still points there. */
export function chatIdOf(idSeed: string): string {
  return derivedUuid("new chat", idSeed);
}
