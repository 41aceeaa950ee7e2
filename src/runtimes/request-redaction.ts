import type { Keys } from "../text/keys.ts";

/** Redacts keys in a request's JSON body. The same history always gives the same bytes, so the cache holds. */
export function redactRequest(body: string, keys: Keys): string {
  if (keys.find(body).length === 0) return body;
  try {
    // A vendor refuses its own thinking once that is changed, and it wrote those words itself.
    const isSigned = ({ type, signature }: Record<string, unknown>): boolean =>
      (type === "thinking" || type === "reasoning.text") && Boolean(signature);
    return JSON.stringify(keys.redactAll(JSON.parse(body), isSigned));
  } catch {
    return keys.redact(body);
  }
}
