import type { CancelledPrompt } from "../chat/turn.ts";
import { warn } from "./output.ts";

/** Prints each message whole, since the terminal has no composer to put it back in. */
export function tellOfCancelled({ cancelled = [] }: { cancelled?: CancelledPrompt[] }): void {
  for (const { text, files } of cancelled) {
    const attached = files.map(({ name, mediaType }) => `\n(${name ?? mediaType})`).join("");
    warn(`Taken off the queue:\n${text.replace(/^/gm, "> ")}${attached}`);
  }
}
