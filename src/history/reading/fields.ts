// Another program wrote these records, and any field may be missing or of another type than it should be.

export type Fields = Readonly<Record<string, unknown>>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function fieldsIn(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function stringIn(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function countIn(value: unknown): number {
  const count = typeof value === "number" || typeof value === "string" ? Number(value) : 0;
  return count > 0 && count < 2 ** 31 ? Math.floor(count) : 0;
}

const isoTime = /^20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

/** Returns ISO 8601 in UTC, in which times sort as text. */
export function timeIn(value: unknown): string | undefined {
  if (typeof value === "string" && isoTime.test(value) && Date.parse(value) > 0) return value;
  const time = typeof value === "string" || typeof value === "number" ? new Date(value) : undefined;
  const year = time?.getUTCFullYear() ?? 0;
  return year > 1970 && year < 2200 ? time?.toISOString() : undefined;
}

export function listIn(value: unknown): Fields[] {
  return Array.isArray(value) ? value.map(fieldsIn) : [];
}

/** A program writes a cost of zero where it knows no price, so ours is used then. */
export function dollarsIn(value: unknown): number | undefined {
  return typeof value === "number" && value > 0 && Number.isFinite(value) ? value : undefined;
}
