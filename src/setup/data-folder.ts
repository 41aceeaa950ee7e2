import { mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { codeOf } from "../base/errors.ts";
import { expandHome } from "../base/home.ts";
import type { Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";
import { decodeOrRefuse } from "../text/decoding.ts";

/** The file in the data folder that holds the keys of an installed service. */
export const serviceVariables = "service.env";

export function homeOf(env: Environment): string {
  return env.HOME || homedir();
}

export function dataFolderOf(env: Environment): string {
  return resolve(expandHome(env.THROUGHLINE_DATA || "~/.throughline", homeOf(env)));
}

/** Gives the folder's real path. Only its owner may enter it, since it holds every chat. */
export function makeDataFolder(folder: string): string {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return realpathSync.native(folder);
  } catch (error) {
    const remedy = "Set THROUGHLINE_DATA to a folder that you can write to.";
    throw new Problem("unavailable", `The data folder ${folder} cannot be made (${codeOf(error)}).`, remedy);
  }
}

/** Returns a text file's content, or null if there is no such file. */
export function readText(path: string): string | null {
  try {
    return decodeOrRefuse(readFileSync(path), path).trim();
  } catch (error) {
    if (error instanceof Problem) throw error;
    if (codeOf(error) === "ENOENT") return null;
    throw new Problem("unavailable", `${path} cannot be read (${codeOf(error)}).`, "Check its permissions.");
  }
}

/** Writes the file whole or not at all, and readable only by its owner. */
export function writePrivate(path: string, text: string): void {
  writeFileSync(`${path}.new`, `${text}\n`, { mode: 0o600 });
  renameSync(`${path}.new`, path);
}

/** Returns a value that is made on the first start and kept from then on. */
export function keptValue(path: string, make: () => string): string {
  const kept = readText(path);
  if (kept) return kept;
  const made = make();
  writePrivate(path, made);
  return made;
}
