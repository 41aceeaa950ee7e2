// A model writes a tool's input, so it may have any shape at all.

export function fieldOf(input: unknown, name: string): unknown {
  return typeof input === "object" && input !== null ? Reflect.get(input, name) : undefined;
}

export function textField(input: unknown, name: string): string {
  const value = fieldOf(input, name);
  return typeof value === "string" ? value : "";
}

export function listField(input: unknown, name: string): unknown[] {
  const value = fieldOf(input, name);
  return Array.isArray(value) ? value : [];
}
