import { limits } from "../chat/limits.ts";

/** What a model or a reader gets in place of a key. */
export const placeholder = "[key]";

export interface Span {
  start: number;
  end: number;
}

/** A piece of a key, by which it is looked for, and where in the key it lies. */
interface Probe {
  key: string;
  offset: number;
}

/** What finds the keys among some secrets. */
interface Index {
  secrets: readonly string[];
  values: readonly string[];
  probes: Map<string, Probe[]>;
  pattern: RegExp;
}

function indexOf(secrets: readonly string[], spared: readonly string[]): Index {
  const long = secrets.filter((secret) => secret.length >= limits.redactedKeyChars && !spared.includes(secret));
  const values = [...new Set(long.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]))];
  const probes = new Map<string, Probe[]>();
  // Any part that is long enough to be redacted holds one of these pieces whole.
  const size = limits.redactedPartChars / 2;
  for (const key of values)
    for (let offset = 0; offset + size <= key.length; offset += size) {
      const piece = key.slice(offset, offset + size);
      probes.set(piece, [...(probes.get(piece) ?? []), { key, offset }]);
    }
  const pieces = [...probes.keys()].map((piece) => piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return { secrets, values, probes, pattern: new RegExp(pieces.join("|") || "[^\\s\\S]", "g") };
}

/** The server's own secrets: provider keys, its token and the database's password. It finds them, and redacts them. */
export class Keys {
  /** Those that `except` makes share this, so that a running agent's relay knows a new key at once. */
  private shared: { secrets: readonly string[] };
  private lastIndex: Index | undefined;

  constructor(
    secrets: readonly string[],
    private readonly spared: readonly string[] = [],
  ) {
    this.shared = { secrets };
  }

  /** Returns all the secrets, including those that are too short to be redacted. */
  get secrets(): readonly string[] {
    return this.shared.secrets;
  }

  /** Returns each key as it is, and as JSON spells it. */
  get values(): readonly string[] {
    return this.index.values;
  }

  add(secrets: readonly string[]): void {
    this.shared.secrets = [...new Set([...this.secrets, ...secrets])];
  }

  /** Leaves out the keys that a vendor issued itself, which tell it nothing. */
  except(own: readonly (string | null | undefined)[]): Keys {
    const spared = own.flatMap((key) => key ?? []);
    const others = new Keys([], spared);
    others.shared = this.shared;
    return others;
  }

  /**
   * Returns spans in order, with no overlap. A long part of a key counts too, since titles, previews and tools cut text
   * anywhere.
   */
  find(text: string): Span[] {
    const spans: Span[] = [];
    if (text.length < limits.redactedKeyChars) return spans;
    const { pattern, probes } = this.index;
    pattern.lastIndex = 0;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const { index } = match;
      const found = (probes.get(match[0]) ?? []).flatMap((probe) => this.spanAround(text, index, probe) ?? []);
      pattern.lastIndex = Math.max(index + 1, ...found.map(({ end }) => end - match[0].length + 1));
      for (const span of found) {
        for (let last = spans.at(-1); last && last.end > span.start; last = spans.at(-1)) {
          Object.assign(span, { start: Math.min(last.start, span.start), end: Math.max(last.end, span.end) });
          spans.pop();
        }
        spans.push(span);
      }
    }
    return spans;
  }

  redact(text: string): string {
    let [result, from] = ["", 0];
    for (const { start, end } of this.find(text))
      [result, from] = [result + text.slice(from, start) + placeholder, end];
    return from === 0 ? text : result + text.slice(from);
  }

  /** Bytes that are no text stay as they are. */
  redactBytes(bytes: Uint8Array): Uint8Array {
    const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
    const redacted = this.redact(text);
    return redacted !== text && Buffer.from(text).equals(bytes) ? Buffer.from(redacted) : bytes;
  }

  /** Redacts plain data to any depth, but for the fields that `spares` picks. What holds no key is not copied. */
  redactAll<Value>(value: Value, spares?: (holder: Record<string, unknown>, name: string) => boolean): Value {
    const visit = (each: unknown): unknown => {
      if (typeof each === "string") return this.redact(each);
      if (each instanceof Uint8Array) return this.redactBytes(each);
      if (Array.isArray(each)) {
        const items = each.map(visit);
        return items.every((item, index) => item === each[index]) ? each : items;
      }
      if (!isPlain(each)) return each;
      let isChanged = false;
      const fields = Object.entries(each).map(([name, field]) => {
        const pair = spares?.(each, name) ? [name, field] : [this.redact(name), visit(field)];
        isChanged ||= pair[0] !== name || pair[1] !== field;
        return pair;
      });
      return isChanged ? Object.fromEntries(fields) : each;
    };
    return visit(value) as Value;
  }

  private get index(): Index {
    if (this.lastIndex?.secrets !== this.secrets) this.lastIndex = indexOf(this.secrets, this.spared);
    return this.lastIndex;
  }

  private spanAround(text: string, index: number, { key, offset }: Probe): Span | null {
    const origin = index - offset;
    let [start, end] = [index, index];
    while (start > Math.max(origin, 0) && text[start - 1] === key[start - 1 - origin]) start -= 1;
    while (end < origin + key.length && text[end] === key[end - origin]) end += 1;
    if (end - start === key.length) return { start, end };
    // The parts of a URL or a phrase also occur in innocent text.
    if (end - start < limits.redactedPartChars || !/^[\w+/=.-]+$/.test(key)) return null;
    if (this.spared.some((own) => own.includes(text.slice(start, end)))) return null;
    // In JSON text, the letter after a backslash belongs to the escape.
    return { start: start > origin && text[start - 1] === "\\" ? start + 1 : start, end };
  }
}

function isPlain(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

/** Within a word, fewer characters that match a key's start are far more often the word's end, and tell nothing. */
const tellingChars = 4;

/** Redacts text that comes in pieces. It holds back an end that could be the start of a key. */
export class StreamRedactor {
  held = "";
  /** The end of what it has given out, in which a key may yet turn out to have begun. */
  private given = "";

  constructor(private readonly keys: Keys) {}

  add(piece: string): string {
    const text = this.given + this.held + piece;
    return this.giveOut(text, Math.max(this.safeLengthOf(text), this.given.length));
  }

  /** Gives out what it held back. */
  flush(): string {
    const text = this.given + this.held;
    return this.giveOut(text, text.length);
  }

  private giveOut(text: string, length: number): string {
    const redacted = this.keys.redact(text.slice(0, length));
    let known = 0;
    while (known < this.given.length && redacted[known] === this.given[known]) known += 1;
    this.held = text.slice(length);
    this.given = redacted.slice(-tellingChars);
    return redacted.slice(known);
  }

  private safeLengthOf(text: string): number {
    const longest = Math.max(0, ...this.keys.values.map(({ length }) => length));
    for (let at = Math.max(0, text.length - longest); at < text.length; at++) {
      const begins = (key: string): boolean =>
        key[0] === text[at] && key.length > text.length - at && key.startsWith(text.slice(at));
      if (!this.keys.values.some(begins)) continue;
      if (text.length - at < tellingChars && /\w/.test(text[at - 1] ?? "")) continue;
      if (!this.keys.find(text).some(({ start, end }) => start < at && at < end)) return at;
    }
    return text.length;
  }
}
