import { readlink, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { pathInside } from "../../base/paths.ts";

/** A place is a path with its links resolved. A tool works on `path`, so it touches the file that was checked. */
export interface ResolvedPath {
  path: string;
  /** This is the path from the working folder, or null outside it. */
  inFolder: string | null;
  /** `given` and `givenInFolder` are the same two paths as they were named, with no link followed. */
  given: string;
  givenInFolder: string | null;
  exists: boolean;
  isFolder: boolean;
}

export async function locate(folder: string, named: string): Promise<ResolvedPath> {
  const given = resolve(folder, named);
  return placeAt(await realPathOf(given), given, folder);
}

/** Resolves a word of a command, which may be no path at all. The system follows a link before it takes a `..`. */
export async function locateAsTyped(folder: string, absolute: string): Promise<ResolvedPath> {
  const given = resolve(absolute);
  return placeAt(await realPathOf(absolute).catch(() => given), given, folder);
}

/** Describes a file that was found in a folder, with no link in between. */
export function placeBelow(root: ResolvedPath, path: string): ResolvedPath {
  const below = (start: string): string => join(start, relative(root.path, path));
  const inFolder = root.inFolder === null ? null : below(root.inFolder);
  return { path, inFolder, given: below(root.given), givenInFolder: inFolder, exists: true, isFolder: false };
}

/** Tells whether a rule covers a file that was found in a folder, by the path that leads to it or by its real one. */
export function isGuarded(root: ResolvedPath, file: string, guard: ((path: string) => boolean) | undefined): boolean {
  return guard !== undefined && [...new Set([root.path, root.given])].some((start) => guard(join(start, file)));
}

async function placeAt(path: string, given: string, folder: string): Promise<ResolvedPath> {
  const stats = await stat(path).catch(() => undefined);
  const [inFolder, givenInFolder] = [pathInside(path, await realpath(folder)), pathInside(given, folder)];
  return { path, inFolder, given, givenInFolder, exists: stats !== undefined, isFolder: stats?.isDirectory() ?? false };
}

/** Linux follows this many links in one path. */
const mostLinks = 40;

/** Also resolves a file that does not exist yet, and a link to one, because a write would follow that link. */
async function realPathOf(path: string, links = 0): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || links > mostLinks) throw error;
  }
  const parent = await realPathOf(dirname(path), links);
  const own = join(parent, basename(path));
  const target = await readlink(own).catch(() => undefined);
  return target === undefined ? own : realPathOf(resolve(parent, target), links + 1);
}
