import { existsSync } from "node:fs";
import { access, constants, lstat } from "node:fs/promises";
import { dirname } from "node:path";
import { limits } from "../../chat/limits.ts";
import type { Git } from "../git/git.ts";
import { isPlainFolder, joinRecords, onDisk } from "../git/raw-paths.ts";

type BySize = Record<"taken" | "missing" | "tooLarge", string[]>;

export async function listPaths(
  git: Git,
  args: string[],
  signal?: AbortSignal,
  ...pathspecs: string[]
): Promise<string[]> {
  const output = await git.run([...args, "-z", ...pathspecs], { signal, maxBytes: limits.checkpointListBytes });
  return output.toString("latin1").split("\0").slice(0, -1);
}

/** Makes git's `index`, one of ours, hold just these files as they are on disk. Only those that changed since are read. */
export async function followFiles(
  git: Git,
  index: string,
  wanted: ReadonlySet<string>,
  signal?: AbortSignal,
): Promise<BySize> {
  const [stored, touched] = existsSync(index)
    ? await Promise.all([listPaths(git, ["ls-files"], signal), listPaths(git, ["diff-files", "--name-only"], signal)])
    : [[], []];
  const [isStored, isTouched] = [new Set(stored), new Set(touched)];
  const changed = [...wanted].filter((path) => !isStored.has(path) || isTouched.has(path));
  const sorted = await sortBySize(git.folder, changed, limits.checkpointFileBytes);
  const dropped = [
    ...stored.filter((path) => !wanted.has(path)),
    ...[...sorted.missing, ...sorted.tooLarge].filter((path) => isStored.has(path)),
  ];
  const update = (paths: string[], ...how: string[]): Promise<Buffer> =>
    git.run(["update-index", ...how, "-z", "--stdin"], { input: joinRecords(paths), signal });
  if (dropped.length > 0) await update(dropped, "--force-remove");
  // Files are stored in batches, so that a first snapshot that runs out of time leaves less for the next.
  for (const batch of batchesOf(sorted.taken)) await update(batch, "--add", "--remove", "--replace");
  return sorted;
}

export async function sortBySize(folder: string, paths: string[], maxBytes: number): Promise<BySize> {
  const sorted: BySize = { taken: [], missing: [], tooLarge: [] };
  const sizeOf = measurer(folder);
  for (const batch of batchesOf(paths)) {
    const sizes = await Promise.all(batch.map(sizeOf));
    for (const [index, path] of batch.entries()) {
      const size = sizes[index] ?? null;
      sorted[size === null ? "missing" : size <= maxBytes ? "taken" : "tooLarge"].push(path);
    }
  }
  return sorted;
}

function batchesOf(paths: string[]): string[][] {
  const size = limits.checkpointBatchFiles;
  return Array.from({ length: Math.ceil(paths.length / size) }, (_, at) => paths.slice(at * size, (at + 1) * size));
}

/** Gives a file's size: null if there is no such file in the folder, and infinite if it cannot be read. */
function measurer(folder: string): (path: string) => Promise<number | null> {
  const parents = new Map<string, Promise<boolean>>();
  const isNoLink = (parent: string): Promise<boolean> => {
    const check = parents.get(parent) ?? isPlainFolder(folder, parent);
    parents.set(parent, check);
    return check;
  };
  return async (path) => {
    const stats = await lstat(onDisk(folder, path)).catch(() => null);
    if (!stats || (path.includes("/") && !(await isNoLink(dirname(path)).catch(() => false)))) return null;
    if (!stats.isFile()) return stats.isSymbolicLink() ? 0 : null;
    return access(onDisk(folder, path), constants.R_OK).then(
      () => stats.size,
      () => Number.POSITIVE_INFINITY,
    );
  };
}
