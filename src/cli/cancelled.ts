import type { Prompt } from "../chat/turn.ts";
import { warn } from "./output.ts";

/** Prints each message whole, since the terminal has no composer to put it back in. */
export function printCancelled({ cancelled = [] }: { cancelled?: Pick<Prompt, "text" | "files">[] }): void {
  for (const { text, files } of cancelled) {
    const attached = files.map(({ name, mediaType }) => `\n(${name ?? mediaType})`).join("");
    warn(`Taken off the queue:\n${text.replace(/^/gm, "> ")}${attached}`);
  }
}
