import { access, constants, lstat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { ProjectDeps } from "../deps.ts";
import type { Git } from "../git/git.ts";
import { isPlainFolder, joinRecords, onDisk } from "../git/raw-paths.ts";
import { findRepository } from "../git/repository.ts";
import { isNamedLikeKeys } from "./credentials.ts";
import type { Edit, ShadowRepository } from "./shadow.ts";

export interface Snapshot {
  tree: string;
  /** Files, and folders with a slash at the end, that were there but are not in the tree. */
  leftOut: string[];
}

/** Stores the folder as it is now. Only files that changed since the last snapshot are read. */
export async function takeSnapshot(
  { env }: Pick<ProjectDeps, "env">,
  shadow: ShadowRepository,
  signal?: AbortSignal,
): Promise<Snapshot> {
  const list = async (git: Git, ...args: string[]): Promise<string[]> => {
    const output = await git.run([...args, "-z"], { signal, maxBytes: limits.checkpointListBytes });
    return output.toString("latin1").split("\0").slice(0, -1);
  };
  const lister = await listerOf({ env }, shadow);
  const [listed, ignored, stored, touched] = await Promise.all([
    list(lister, "ls-files", "--cached", "--others", "--exclude-standard"),
    list(lister, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory").then(innermost),
    list(shadow.work, "ls-files"),
    list(shadow.work, "diff-files", "--name-only"),
  ]);
  // A nested repository is listed with a slash.
  const leftOut = new Set([...ignored, ...listed.filter((path) => path.endsWith("/"))]);
  const wanted = new Set(listed.filter((path) => !isAmong(path, leftOut) && !shadow.isCredential(path)));
  if (wanted.size > limits.checkpointFiles) {
    const detail = `${shadow.folder} holds more than ${limits.checkpointFiles} files that git does not ignore.`;
    throw new Problem("too_large", detail, "Name some in a .gitignore, or use a smaller folder.");
  }

  const [isStored, isTouched] = [new Set(stored), new Set(touched)];
  const changed = [...wanted].filter((path) => !isStored.has(path) || isTouched.has(path));
  const { taken, missing, tooLarge } = await sortBySize(shadow.folder, changed, limits.checkpointFileBytes);
  const dropped = [...stored.filter((path) => !wanted.has(path)), ...missing, ...tooLarge];
  const update = (paths: string[], ...how: string[]): Promise<Buffer> =>
    shadow.work.run(["update-index", ...how, "-z", "--stdin"], { input: joinRecords(paths), signal });
  if (dropped.length > 0) await update(dropped, "--force-remove");
  // Files are stored in batches, so that a first snapshot that runs out of time leaves less for the next.
  for (const batch of batchesOf(taken)) await update(batch, "--add", "--remove", "--replace");
  return { tree: await shadow.work.line(["write-tree"], { signal }), leftOut: [...leftOut, ...tooLarge] };
}

/** An ignored file of keys was kept out of git on purpose, and a snapshot would carry it into every backup. */
export async function withoutIgnoredKeys(
  deps: Pick<ProjectDeps, "env">,
  shadow: ShadowRepository,
  paths: string[],
): Promise<string[]> {
  const suspects = paths.filter(isNamedLikeKeys);
  if (suspects.length === 0) return paths;
  const input = joinRecords(suspects.map((path) => `./${path}`));
  const { output, code } = await shadow.exclusively(async () =>
    (await listerOf(deps, shadow)).attempt(["check-ignore", "-z", "--stdin"], { input }),
  );
  const ignored = output.toString("latin1").split("\0");
  const hasFailed = code !== 0 && code !== 1;
  return paths.filter((path) => !(hasFailed ? suspects.includes(path) : ignored.includes(`./${path}`)));
}

/**
 * The user's repository knows best what is ignored, and what is tracked all the same. Where git will not open it, as
 * when another user owns it, the .gitignore files still say most of that.
 */
async function listerOf({ env }: Pick<ProjectDeps, "env">, shadow: ShadowRepository): Promise<Git> {
  const repository = await findRepository(shadow.folder, env).catch(() => null);
  return repository?.inert ?? shadow.work.with({ GIT_INDEX_FILE: join(shadow.path, "no-index") });
}

/** Stores only these files, whether git ignores them or not. */
export async function snapshotFiles(shadow: ShadowRepository, paths: string[], maxBytes: number): Promise<Snapshot> {
  const { taken, tooLarge } = await sortBySize(shadow.folder, paths, maxBytes);
  const git = await shadow.blankDraft(shadow.work);
  if (taken.length > 0)
    await git.run(["update-index", "--add", "--remove", "-z", "--stdin"], { input: joinRecords(taken) });
  return { tree: await git.line(["write-tree"]), leftOut: tooLarge };
}

/**
 * Compares only the files that both cover. A change to .gitignore would otherwise pass for files made or deleted, and a
 * restore would then delete or overwrite them.
 */
export async function editsBetween(
  shadow: ShadowRepository,
  before: Snapshot | null,
  after: Snapshot | null,
): Promise<Edit[]> {
  if (!before || !after || before.tree === after.tree) return [];
  const leftOut = new Set([...before.leftOut, ...after.leftOut]);
  const edits = (await shadow.edits([[before.tree, after.tree]])).flat();
  return edits.filter(({ path }) => !isAmong(path, leftOut) && !shadow.isCredential(path));
}

async function sortBySize(
  folder: string,
  paths: string[],
  maxBytes: number,
): Promise<Record<"taken" | "missing" | "tooLarge", string[]>> {
  const sorted: Record<"taken" | "missing" | "tooLarge", string[]> = { taken: [], missing: [], tooLarge: [] };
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
