import { basename, relative } from "node:path";
import { limits } from "../chat/limits.ts";
import { locate } from "../runtimes/tools/resolved-path.ts";
import { requireFolder } from "../workspace/folders.ts";

/** Returns the files whose path holds the query, those that are named for it first. What git ignores is left out. */
export async function findPaths(folder: string, query: string): Promise<string[]> {
  requireFolder(folder);
  const { filesUnder } = await import("../runtimes/tools/walk.ts");
  const root = await locate(folder, ".");
  const sought = query.toLowerCase();
  const isMatch = (path: string): boolean => path.toLowerCase().includes(sought);
  const timeUp = AbortSignal.timeout(limits.pathSearchMs);
  const found: string[] = [];
  try {
    for await (const path of filesUnder(root, isMatch, timeUp)) found.push(relative(root.path, path));
  } catch (error) {
    if (!timeUp.aborted) throw error;
  }
  const rank = (path: string): number => {
    const at = basename(path).toLowerCase().indexOf(sought);
    return at === 0 ? 0 : at > 0 ? 1 : 2;
  };
  return found.sort((a, b) => rank(a) - rank(b) || a.length - b.length).slice(0, limits.defaultPageItems);
}
