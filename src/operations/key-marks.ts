import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../base/digest.ts";

// In a backup, each key gives way to a mark of the same length, made from its hash. A restore that has the key puts it
// back, so files and native records come back byte for byte, and one that lacks it cannot revive it.

/** A fingerprint is enough to find a key in a text, and too little to use it. */
export interface Fingerprint {
  start: string;
  length: number;
  hash: string;
}

/**
 * This file holds the fingerprints of every key that the data folder was ever opened with, since a backup may be made
 * from a shell that has none.
 */
export const fingerprintsFile = "key-fingerprints";

/** Each place where these match costs a hash. More would give away more of a password. */
const startChars = 4;

export function fingerprintOf(key: string): Fingerprint {
  return { start: key.slice(0, startChars), length: key.length, hash: sha256(key) };
}

export function markOf({ length, hash }: Fingerprint): string {
  return `[key:${hash.padEnd(length, hash).slice(0, length - "[key:]".length)}]`;
}

/** Reads the fingerprints that the folder keeps, and those of `keys`. */
export function readFingerprints(dataFolder: string, keys: readonly string[]): Fingerprint[] {
  const all = [...keptIn(dataFolder), ...keys.map(fingerprintOf)];
  return [...new Map(all.map((each) => [each.hash, each])).values()];
}

export function keepFingerprints(dataFolder: string, keys: readonly string[]): void {
  const [all, file] = [readFingerprints(dataFolder, keys), join(dataFolder, fingerprintsFile)];
  if (all.length === keptIn(dataFolder).length) return;
  writeFileSync(`${file}.new`, JSON.stringify(all), { mode: 0o600 });
  renameSync(`${file}.new`, file);
}

function keptIn(dataFolder: string): Fingerprint[] {
  try {
    return [...JSON.parse(readFileSync(join(dataFolder, fingerprintsFile), "utf8"))];
  } catch {
    // There are none before the first start, and the next one writes a damaged file anew.
    return [];
  }
}

/** Returns the keys that a text holds. */
export function keysIn(text: string, fingerprints: readonly Fingerprint[]): string[] {
  return fingerprints.flatMap(({ start, length, hash }) => {
    for (let at = text.indexOf(start); at !== -1; at = text.indexOf(start, at + 1))
      if (sha256(text.slice(at, at + length)) === hash) return [text.slice(at, at + length)];
    return [];
  });
}

export function withMarks(text: string, fingerprints: readonly Fingerprint[]): string {
  // The longest comes first, since a database's URL holds its password.
  const keys = keysIn(text, fingerprints).sort((a, b) => b.length - a.length);
  return keys.reduce((rest, key) => rest.replaceAll(key, markOf(fingerprintOf(key))), text);
}

export function withKeys(text: string, keys: readonly string[]): string {
  if (!text.includes("[key:")) return text;
  return keys.reduce((rest, key) => rest.replaceAll(markOf(fingerprintOf(key)), () => key), text);
}
