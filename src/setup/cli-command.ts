import { existsSync, realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Environment } from "../chat/config.ts";
import { shellWord } from "../wording/command-hints.ts";

/**
 * Returns what a user types to run this installation's CLI. After `npm start` alone, no `throughline` is on the path.
 */
export function cliCommand({ PATH = "" }: Environment): string {
  const script = fileURLToPath(new URL("cli.js", import.meta.url));
  // npm adds these folders only while it runs a script.
  const folders = PATH.split(delimiter).filter((folder) => !folder.endsWith(join("node_modules", ".bin")));
  const isOnPath = folders.some((folder) => existsSync(join(folder, "throughline")));
  return isOnPath || !existsSync(script) ? "throughline" : `node ${shellWord(realpathSync(script))}`;
}
