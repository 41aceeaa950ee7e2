import { readlink, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { pathInside } from "../../chat/paths.ts";
import { codeOf } from "../../chat/problem.ts";

/** Where a path really leads. A tool works on `path`, so what is touched is what was judged. */
export interface Place {
  path: string;
  /** The path from the working folder, or null outside it. */
  inFolder: string | null;
  isFolder: boolean;
}

export async function locate(folder: string, given: string): Promise<Place> {
  const path = await realPathOf(resolve(folder, given));
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
  return { path, inFolder: pathInside(path, await realpath(folder)), isFolder };
}

/** As many as Linux follows in one path. */
const mostLinks = 40;

/** Also for a file that does not exist yet, and for a link to one: a write would follow it. */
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
