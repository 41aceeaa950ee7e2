/** Values that do not fit the browser's storage stay here, so that they last until the page closes. */
const overflow = new Map<string, unknown>();

export function load<Value>(key: string, storage: Storage = localStorage): Value | undefined {
  if (overflow.has(key)) return overflow.get(key) as Value;
  try {
    return JSON.parse(storage.getItem(key) ?? "null") ?? undefined;
  } catch {
    return undefined;
  }
}

/** Saving `undefined` removes the key. */
export function save(key: string, value: unknown, storage: Storage = localStorage): void {
  overflow.delete(key);
  try {
    if (value === undefined) storage.removeItem(key);
    else storage.setItem(key, JSON.stringify(value));
  } catch {
    storage.removeItem(key);
    overflow.set(key, value);
  }
}

export function keysUnder(prefix: string, storage: Storage = localStorage): string[] {
  return [...Object.keys(storage), ...overflow.keys()].filter((key) => key.startsWith(prefix));
}
