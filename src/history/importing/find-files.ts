import { existsSync, realpathSync, type Stats, statSync } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { basename, isAbsolute, join, resolve } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { expandHome } from "../../base/home.ts";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { formats } from "../reading/formats.ts";

export interface FoundFile {
  file: string;
  bytes: number;
  /** The stamp changes whenever the file does. */
  stamp: string;
  changedMs?: number;
  /** Why it cannot be read. */
  fault?: string;
  /** The system's code for that fault. */
  code?: string;
}

export function fileOf(file: string, { size, mtimeMs, ctimeMs }: Stats): FoundFile {
  return { file, bytes: size, stamp: `${size}:${mtimeMs}:${ctimeMs}`, changedMs: mtimeMs };
}

/** An account that signs in through its own folder has our transcripts written there too, in folders of these names. */
export function isOwnFolder(name: string): boolean {
  return /^throughline-([0-9a-f]{32}|terminal-[0-9a-f-]{36})$/.test(name);
}

/** Lists where the programs keep their chats, whether those paths exist or not. */
export function usualPaths(home: string, env: Environment): string[] {
  return [...new Set(formats.flatMap((format) => format.usualPaths(home, env)).map((path) => resolve(path)))];
}

/** Returns the path that was asked for, or else the folders in which the programs keep their chats. */
export function pathsToImport(typed: string | undefined, home: string, env: Environment): string[] {
  if (typed !== undefined) return [requirePath(expandHome(typed, home))];
  const usual = usualPaths(home, env);
  const found = usual.filter(existsSync);
  if (found.length > 0) return found;
  throw new Problem(
    "not_found",
    `None of the usual folders exists: ${usual.join(", ")}.`,
    "Give the path of a file or folder.",
  );
}

function requirePath(path: string): string {
  const shown = JSON.stringify(path);
  if (!isAbsolute(path))
    throw new Problem("invalid", `The path ${shown} is relative.`, "Give one that starts with / or ~/.");
  try {
    statSync(path);
  } catch (error) {
    const fault = codeOf(error) === "ENOENT" ? "does not exist" : `cannot be opened (${codeOf(error)})`;
    throw new Problem(
      "invalid",
      `The path ${shown} ${fault}.`,
      "Give a file or folder on the machine that Throughline runs on.",
    );
  }
  return resolve(path);
}

/**
 * Returns every file under the paths. Links are followed, but no folder is entered twice, and `ownFolder` not at all.
 */
export async function findFiles(
  paths: readonly string[],
  ownFolder: string,
  throttle: () => Promise<void>,
): Promise<FoundFile[]> {
  const found: FoundFile[] = [];
  const entered = new Set<string>();
  const own = realpathSync.native(ownFolder);

  async function visit(file: string): Promise<void> {
    await throttle();
    const refuse = (fault: string, code?: string): void => void found.push({ file, bytes: 0, stamp: "", fault, code });
    let names: string[] = [];
    try {
      const stats = await stat(file);
      if (stats.isFile()) found.push(fileOf(file, stats));
      else if (!stats.isDirectory()) refuse("It is not a regular file.");
      else {
        const real = await realpath(file);
        if (real === own || isOwnFolder(basename(real))) refuse("This folder is Throughline's own.");
        else if (!entered.has(real)) names = await readdir(file);
        entered.add(real);
      }
    } catch (error) {
      refuse(`It cannot be opened (${codeOf(error)}).`, codeOf(error));
    }
    if (found.length + names.length > limits.importFiles) {
      throw new Problem("too_many", `There are more than ${limits.importFiles} files.`, "Import a smaller folder.");
    }
    for (const name of names.sort()) await visit(join(file, name));
  }

  for (const path of paths) await visit(path);
  return found;
}
