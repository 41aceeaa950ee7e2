import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { tokensIn } from "./tokens.ts";

export const FIVE_MINUTES = 5 * 60_000;
export const ONE_HOUR = 60 * 60_000;
const LOOKBACK_POSITIONS = 20;

/** A point is one piece of the prompt. A cached prefix can end after any of them. */
export interface CachePoint {
  /** Two prefixes match when the identities of all their points do. */
  identity: string;
  bytes: number;
  /** On a marked point, the prefix that ends here lives this long. */
  ttlMs?: number | undefined;
  /** The lookback counts this point and the one before it as one position. */
  continuesRun?: boolean;
}

/** The counts are in tokens. The other four add up to `total`. */
export interface Usage {
  total: number;
  read: number;
  writtenForHour: number;
  writtenForMinutes: number;
  unmarked: number;
}

interface Lookup {
  readBytes: number;
  uncachedBytes: number;
  usage: Usage;
  /** Writes the marked prefixes and renews the one that was read. */
  commit(): void;
}

interface Prefix {
  key: string;
  bytes: number;
  position: number;
  ttlMs: number | undefined;
}

export class PromptCache {
  readonly #entries: Map<string, { ttlMs: number; expiresAt: number }>;
  readonly #now: () => number;
  readonly #file: string | undefined;
  #sweepAtSize = 1024;

  constructor(now: () => number, file?: string) {
    this.#now = now;
    this.#file = file;
    try {
      this.#entries = new Map(file ? JSON.parse(readFileSync(file, "utf8")) : []);
    } catch {
      // A cache that is missing or torn is an empty one.
      this.#entries = new Map();
    }
  }

  look(scope: string, points: CachePoint[], minTokens: number): Lookup {
    const prefixes = prefixesOf(scope, points);
    const marks = prefixes.filter((prefix) => prefix.ttlMs !== undefined && tokensIn(prefix.bytes) >= minTokens);
    const hit = this.#longestHit(prefixes, new Set(marks));
    const readBytes = hit?.bytes ?? 0;
    const totalBytes = prefixes.at(-1)?.bytes ?? 0;
    const read = tokensIn(readBytes);
    const hourEnd = Math.max(read, tokensIn(marks.findLast((mark) => mark.ttlMs === ONE_HOUR)?.bytes ?? 0));
    const markedEnd = tokensIn(marks.at(-1)?.bytes ?? 0);
    const total = tokensIn(totalBytes);
    return {
      readBytes,
      uncachedBytes: totalBytes - readBytes,
      usage: {
        total,
        read,
        writtenForHour: hourEnd - read,
        writtenForMinutes: markedEnd - hourEnd,
        unmarked: total - markedEnd,
      },
      commit: () => {
        for (const prefix of hit ? [hit, ...marks] : marks) this.#keep(prefix);
        this.#sweep();
        if (this.#file) writeFileSync(this.#file, JSON.stringify([...this.#entries]));
      },
    };
  }

  #longestHit(prefixes: Prefix[], marks: Set<Prefix>): Prefix | undefined {
    let nearestMark = Number.POSITIVE_INFINITY;
    return prefixes.findLast((prefix) => {
      if (marks.has(prefix)) nearestMark = prefix.position;
      return nearestMark - prefix.position < LOOKBACK_POSITIONS && this.#liveTtl(prefix.key) > 0;
    });
  }

  #liveTtl(key: string): number {
    const entry = this.#entries.get(key);
    return entry && entry.expiresAt > this.#now() ? entry.ttlMs : 0;
  }

  #keep(prefix: Prefix): void {
    const ttlMs = Math.max(prefix.ttlMs ?? 0, this.#liveTtl(prefix.key));
    this.#entries.set(prefix.key, { ttlMs, expiresAt: this.#now() + ttlMs });
  }

  /** Sweeping only when the map has doubled keeps the cost per request constant on average. */
  #sweep(): void {
    if (this.#entries.size < this.#sweepAtSize) return;
    for (const key of this.#entries.keys()) if (this.#liveTtl(key) === 0) this.#entries.delete(key);
    this.#sweepAtSize = Math.max(1024, this.#entries.size * 2);
  }
}

function prefixesOf(scope: string, points: CachePoint[]): Prefix[] {
  let key = scope;
  let bytes = 0;
  let position = 0;
  return points.map((point) => {
    key = createHash("sha256").update(key).update(point.identity).digest("base64");
    bytes += point.bytes;
    if (!point.continuesRun) position += 1;
    return { key, bytes, position, ttlMs: point.ttlMs };
  });
}
