import { mkdirSync, realpathSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { codeOf } from "../base/errors.ts";
import { expandHome } from "../base/home.ts";
import { Problem } from "../chat/problem.ts";
import type { Project } from "../chat/project.ts";

/** Returns the folder's real path, so that one folder has one name. Only the native call gives the disk's own spelling. */
export function resolveFolder(typed: string, home: string): string {
  const path = expandHome(typed, home);
  if (!isAbsolute(path)) {
    throw new Problem(
      "invalid",
      `The path ${JSON.stringify(typed)} is relative.`,
      "Give one that starts with / or ~/.",
    );
  }
  requireFolder(path);
  return realpathSync.native(path);
}

export function requireFolder(path: string): void {
  const fault = faultOf(path);
  if (!fault) return;
  throw new Problem("invalid", `The folder ${path} ${fault}.`, "Create it, or give the project another path.");
}

/** Returns the project's folder or, while an imported one is missing, its stand-in. */
export function workingFolderOf({ path, standIn }: Project): string {
  if (standIn === null || (isAbsolute(path) && !faultOf(path))) return path;
  mkdirSync(standIn, { recursive: true, mode: 0o700 });
  return standIn;
}

function faultOf(path: string): string | null {
  try {
    return statSync(path).isDirectory() ? null : "is a file, not a folder";
  } catch (error) {
    return codeOf(error) === "ENOENT" ? "does not exist" : `cannot be opened (${codeOf(error)})`;
  }
}
