import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../chat/config.ts";
import { keptValue, readText, writePrivate } from "../setup/data-folder.ts";

/** How the CLI finds the server of a data folder: by two files in it. */

export function tokenOf(dataFolder: string, env: Environment): string {
  return (
    env.THROUGHLINE_TOKEN?.trim() || keptValue(join(dataFolder, "token"), () => randomBytes(24).toString("base64url"))
  );
}

/** Gives the function that takes the announcement back. */
export function announceServer(dataFolder: string, url: string): () => void {
  const path = join(dataFolder, "server-url");
  writePrivate(path, url);
  return () => rmSync(path, { force: true });
}

/** A killed server leaves its announcement behind, and another program may have its port by now. */
export async function findServer(dataFolder: string): Promise<string | null> {
  const path = join(dataFolder, "server-url");
  const url = readText(path);
  if (!url || (await import("../store/folder-lock.ts")).isFolderLocked(dataFolder)) return url;
  rmSync(path, { force: true });
  return null;
}
