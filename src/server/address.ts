import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";
import { fetchFor } from "../network/fetch.ts";
import { keptValue, readText, writePrivate } from "../setup/data-folder.ts";
import type { Connection } from "./client.ts";

/** How a client finds the server of a data folder: by two files in it. */

export function tokenOf(dataFolder: string, env: Environment): string {
  const given = env.THROUGHLINE_TOKEN?.trim();
  // An editor passes its API token on to a server that it starts. As the server's own, it would sign all devices out.
  if (given && !/^tl_[\w-]{43}$/.test(given)) return given;
  return keptValue(join(dataFolder, "token"), () => randomBytes(24).toString("base64url"));
}

/** Gives the function that takes the announcement back. */
export function announceServer(dataFolder: string, url: string): () => void {
  const path = join(dataFolder, "server-url");
  writePrivate(path, url);
  return () => rmSync(path, { force: true });
}

/** Returns the way to the server at `givenUrl`, or else to the one on the data folder, if there is one. */
export async function findConnection(
  dataFolder: string,
  env: Environment,
  givenUrl?: string,
): Promise<Connection | null> {
  const url = givenUrl || (await findServer(dataFolder));
  if (!url) return null;
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
    throw new Problem(
      "invalid",
      "THROUGHLINE_URL is not a URL.",
      "Give one such as http://127.0.0.1:4747, or unset it.",
    );
  }
  const token = env.THROUGHLINE_TOKEN?.trim() || readText(join(dataFolder, "token")) || undefined;
  return { url, token, fetch: fetchFor(env) };
}

/** A killed server leaves its announcement behind, and another program may have its port by now. */
export async function findServer(dataFolder: string): Promise<string | null> {
  const path = join(dataFolder, "server-url");
  const url = readText(path);
  if (!url || (await import("../store/folder-lock.ts")).isFolderLocked(dataFolder)) return url;
  rmSync(path, { force: true });
  return null;
}
