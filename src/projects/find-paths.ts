import { lstat } from "node:fs/promises";
import { join, relative } from "node:path";
import type { Environment } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import { locate } from "../runtimes/tools/resolved-path.ts";
import { requireFolder } from "../workspace/folders.ts";
import { eachRecord } from "./git/raw-paths.ts";
import { findRepository } from "./git/repository.ts";

/** Returns the files whose path holds the query, those that are named for it first. What git ignores is left out. */
export async function findPaths(folder: string, env: Environment, query: string): Promise<string[]> {
  requireFolder(folder);
  const sought = query.toLowerCase();
  // Matches are grouped by rank and length, since sorting all of a large repository's would hold up the server.
  const groups: string[][][] = [[], [], []];
  await eachFile(folder, env, (path) => {
    const lower = path.toLowerCase();
    if (!lower.includes(sought)) return;
    const at = lower.slice(lower.lastIndexOf("/") + 1).indexOf(sought);
    const byLength = groups[at === 0 ? 0 : at > 0 ? 1 : 2] ?? [];
    byLength[path.length] ??= [];
    byLength[path.length]?.push(path);
  });
  const found = new Set<string>();
  for (const group of groups.flat()) {
    for (const path of group) {
      // Git also lists links, and tracked files that have been deleted.
      if ((await lstat(join(folder, path)).catch(() => null))?.isFile()) found.add(path);
      if (found.size === limits.defaultPageItems) return [...found];
    }
  }
  return [...found];
}

async function eachFile(folder: string, env: Environment, visit: (path: string) => void): Promise<void> {
  const repository = await findRepository(folder, env).catch(() => null);
  const list = (...args: string[]): Promise<Buffer> | undefined =>
    repository?.inert.run(["ls-files", "-z", "-t", ...args]);
  const lists = await Promise.all([list("--recurse-submodules"), list("--others", "--exclude-standard")]).catch(
    () => [],
  );
  const unlisted = lists[0] ? [] : ["."];
  const take = (record: string): void => {
    // A nested repository is listed as a whole, and a file outside a sparse checkout is tagged S.
    if (record.endsWith("/")) unlisted.push(record.slice(2));
    else if (!record.startsWith("S")) visit(record.slice(2));
  };
  for (const output of lists) if (output) await eachRecord(output, take, { encoding: "utf8" });
  if (unlisted.length === 0) return;

  const { filesUnder } = await import("../runtimes/tools/walk.ts");
  const root = await locate(folder, ".");
  const timeUp = AbortSignal.timeout(limits.pathSearchMs);
  try {
    for (const inner of unlisted)
      for await (const path of filesUnder(await locate(folder, inner), () => true, timeUp))
        visit(relative(root.path, path));
  } catch (error) {
    if (!timeUp.aborted) throw error;
  }
}
