import { access, constants, lstat, realpath } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { Git } from "../git/git.ts";
import { findRepository } from "../git/repository.ts";
import { type Premises, sharedFolderOf } from "../premises.ts";
import { asInput, type Shadow } from "./shadow.ts";

export interface Snapshot {
  tree: string;
  /** Files, and folders with a slash at the end, that were there but are not in the tree. */
  leftOut: string[];
}

interface Options {
  /**
   * What the turn's first snapshot left out. The second leaves out the same and drops nothing else, or a change to
   * .gitignore would pass for files made or deleted, and a restore would then delete or overwrite them.
   */
  asBefore?: readonly string[];
  /** Files to take even if they are ignored or large. */
  also?: readonly string[];
  signal?: AbortSignal;
}

/** Stores the folder as it is now. Only files that changed since the last snapshot are read. */
export async function takeSnapshot(
  premises: Pick<Premises, "env" | "dataFolder" | "sharedFolder">,
  shadow: Shadow,
  options: Options = {},
): Promise<Snapshot> {
  const { asBefore, also = [], signal } = options;
  const list = async (git: Git, ...args: string[]): Promise<string[]> => {
    const output = await git.run([...args, "-z"], { signal, maxBytes: limits.checkpointListBytes });
    return output.toString("latin1").split("\0").slice(0, -1);
  };
  // The user's repository knows best what is ignored, and what is tracked all the same. Where git
  // will not open it, as when another user owns it, the .gitignore files still say most of that.
  const repository = await findRepository(shadow.folder, premises.env).catch(() => null);
  const lister = repository?.inert ?? shadow.work.with({ GIT_INDEX_FILE: join(shadow.path, "no-index") });
  const [listed, ignored, stored, touched] = await Promise.all([
    list(lister, "ls-files", "--cached", "--others", "--exclude-standard"),
    asBefore ?? list(lister, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory").then(innermost),
    list(shadow.work, "ls-files"),
    list(shadow.work, "diff-files", "--name-only"),
  ]);
  // A nested repository is listed with a slash. The data folder may lie in the project's, and holds the snapshots.
  const ownData = [premises.dataFolder, sharedFolderOf(premises)].map(
    (folder) => `${Buffer.from(relative(shadow.folder, folder)).toString("latin1")}/`,
  );
  const leftOut = new Set([...ignored, ...listed.filter((path) => path.endsWith("/")), ...ownData]);
  const wanted = new Set([...listed, ...(asBefore ? stored : [])].filter((path) => !isAmong(path, leftOut)));
  for (const path of also) wanted.add(path);
  if (wanted.size > limits.checkpointFiles) {
    const detail = `${shadow.folder} holds more than ${limits.checkpointFiles} files that git does not ignore.`;
    throw new Problem("too_large", detail, "Name some in a .gitignore, or use a smaller folder.");
  }

  const [isStored, isTouched, isForced] = [new Set(stored), new Set(touched), new Set(also)];
  const dropped = stored.filter((path) => !wanted.has(path));
  const taken: string[] = [];
  const sizeOf = measurer(shadow.folder);
  for (const batch of batchesOf([...wanted].filter((path) => !isStored.has(path) || isTouched.has(path)))) {
    const sizes = await Promise.all(batch.map(sizeOf));
    for (const [index, path] of batch.entries()) {
      const size = sizes[index] ?? null;
      if (size === null) dropped.push(path);
      else if (size <= limits.checkpointFileBytes || isForced.has(path)) taken.push(path);
      else if (!asBefore) {
        dropped.push(path);
        leftOut.add(path);
      }
    }
  }
  const update = (paths: string[], ...how: string[]): Promise<Buffer> =>
    shadow.work.run(["update-index", ...how, "-z", "--stdin"], { input: asInput(paths), signal });
  if (dropped.length > 0) await update(dropped, "--force-remove");
  // In batches, so that a first snapshot that runs out of time leaves less for the next.
  for (const batch of batchesOf(taken)) await update(batch, "--add", "--remove", "--replace");
  return { tree: await shadow.work.line(["write-tree"], { signal }), leftOut: [...leftOut] };
}

/** Git also lists a folder that is not ignored but holds only ignored files, just before those files. */
function innermost(paths: string[]): string[] {
  return paths.filter((path, index) => !(path.endsWith("/") && paths[index + 1]?.startsWith(path)));
}

function isAmong(path: string, paths: ReadonlySet<string>): boolean {
  for (let end = path.indexOf("/"); end !== -1; end = path.indexOf("/", end + 1)) {
    if (paths.has(path.slice(0, end + 1))) return true;
  }
  return paths.has(path);
}

function batchesOf(paths: string[]): string[][] {
  const size = limits.checkpointBatchFiles;
  return Array.from({ length: Math.ceil(paths.length / size) }, (_, at) => paths.slice(at * size, (at + 1) * size));
}

/** Gives a file's size: null if there is no such file in the folder, and infinite if it cannot be read. */
function measurer(folder: string): (path: string) => Promise<number | null> {
  const onDisk = (path: string): Buffer => Buffer.concat([Buffer.from(folder), Buffer.from(`/${path}`, "latin1")]);
  const parents = new Map<string, Promise<boolean>>();
  const isNoLink = (parent: string): Promise<boolean> => {
    const check = parents.get(parent) ?? realpath(onDisk(parent), "buffer").then((real) => real.equals(onDisk(parent)));
    parents.set(parent, check);
    return check;
  };
  return async (path) => {
    const stats = await lstat(onDisk(path)).catch(() => null);
    if (!stats || (path.includes("/") && !(await isNoLink(dirname(path)).catch(() => false)))) return null;
    if (!stats.isFile()) return stats.isSymbolicLink() ? 0 : null;
    return access(onDisk(path), constants.R_OK).then(
      () => stats.size,
      () => Number.POSITIVE_INFINITY,
    );
  };
}
