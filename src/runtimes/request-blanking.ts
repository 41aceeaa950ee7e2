import type { Keys } from "../text/keys.ts";

/** A request's JSON body, as its vendor may get it. The same history always gives the same bytes, so the cache holds. */
export function blankRequest(body: string, keys: Keys): string {
  if (keys.find(body).length === 0) return body;
  try {
    // A vendor refuses its own thinking once that is changed, and it wrote those words itself.
    const isSigned = ({ type, signature }: Record<string, unknown>): boolean =>
      type === "thinking" && Boolean(signature);
    return JSON.stringify(keys.blankAll(JSON.parse(body), isSigned));
  } catch {
    return keys.blank(body);
  }
}
