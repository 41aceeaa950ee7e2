/** Returns the same JSON value with the keys of every object in order, so that equal values have equal text. */
export function sortKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sortKeys);
  if (value === null || typeof value !== "object" || "toJSON" in value) return value;
  const fields = sortedEntries(value as Record<string, unknown>);
  return Object.fromEntries(fields.map(([key, item]) => [key, sortKeys(item)]));
}

export function sortedEntries<T>(record: Record<string, T>): [string, T][] {
  return Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1));
}
