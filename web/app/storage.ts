/** What did not fit the browser's storage. It lasts until the page closes, which beats losing it at once. */
const overflow = new Map<string, unknown>();

export function load<Value>(key: string): Value | undefined {
  if (overflow.has(key)) return overflow.get(key) as Value;
  try {
    return JSON.parse(localStorage.getItem(key) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** Saving `undefined` removes the key. */
export function save(key: string, value: unknown): void {
  overflow.delete(key);
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {
    localStorage.removeItem(key);
    overflow.set(key, value);
  }
}

export function keysUnder(prefix: string): string[] {
  return [...Object.keys(localStorage), ...overflow.keys()].filter((key) => key.startsWith(prefix));
}
