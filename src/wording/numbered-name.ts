import { shorten } from "../base/text.ts";
import { limits } from "../chat/limits.ts";

/** Returns the name itself if none of the others has it, or else as in "Chrome on Linux (2)". */
export function numberedName(name: string, others: readonly { name: string }[]): string {
  const taken = new Set(others.map((other) => other.name));
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? "" : ` (${number})`;
    const candidate = shorten(name, limits.labelChars - suffix.length) + suffix;
    if (!taken.has(candidate)) return candidate;
  }
}
