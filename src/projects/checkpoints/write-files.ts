import type { Stats } from "node:fs";
import { chmod, lstat, mkdir, readdir, rmdir, unlink } from "node:fs/promises";
import { onDisk, withParents } from "../git/raw-paths.ts";
import { type Edit, noFile, type ShadowRepository } from "./shadow.ts";

const statOf = (folder: string, path: string): Promise<Stats | null> => lstat(onDisk(folder, path)).catch(() => null);

/** Finds, for each file that the edits would make, what stands in its place and is not removed by them. */
export async function findObstacles(folder: string, edits: readonly Edit[]): Promise<Map<string, string>> {
  const pathsOf = (some: readonly Edit[]): Set<string> => new Set(some.map(({ path }) => path));
  const removed = pathsOf(edits.filter(({ after }) => after === noFile));
  const made = pathsOf(edits.filter(({ before }) => before === noFile));
  async function obstacleTo(path: string): Promise<string | undefined> {
    for (const parent of parentsOf(path)) {
      if (made.has(parent)) return parent;
      if (removed.has(parent)) return undefined;
      if ((await statOf(folder, parent))?.isDirectory() === false) return parent;
    }
    return (await entriesAt(folder, path)).find((entry) => !entry.isFolder && !removed.has(entry.path))?.path;
  }
  const obstacles = new Map<string, string>();
  for (const path of made) {
    const obstacle = await obstacleTo(path);
    if (obstacle !== undefined) obstacles.set(path, obstacle);
  }
  return obstacles;
}

/** Copies what the edits would replace or remove. */
export async function keepCopies(shadow: ShadowRepository, edits: readonly Edit[], to: string): Promise<void> {
  await mkdir(to, { recursive: true, mode: 0o700 });
  await shadow.checkOut(edits, "before", to);
  for (const { path, before } of edits) await setPermissions(to, path, before, await statOf(shadow.folder, path));
}

/** Makes edits that meet no obstacle. A file that comes back takes the permissions of its copy in `copies`. */
export async function writeEdits(
  shadow: ShadowRepository,
  edits: readonly Edit[],
  copies: string | null,
): Promise<void> {
  const { folder } = shadow;
  const made = edits.filter(({ before }) => before === noFile);
  const changed = edits.filter(({ before, after }) => before !== noFile && after !== noFile);
  const earlier = new Map<string, Stats | null>();
  for (const { path } of changed) earlier.set(path, await statOf(folder, path));
  if (copies) for (const { path } of made) earlier.set(path, await statOf(copies, path));

  for (const { path } of edits.filter(({ after }) => after === noFile)) {
    await unlink(onDisk(folder, path));
    // Only a folder that is now empty can be removed.
    for (const parent of parentsOf(path).reverse()) await rmdir(onDisk(folder, parent)).catch(() => {});
  }
  for (const { path } of made)
    for (const empty of await entriesAt(folder, path)) await rmdir(onDisk(folder, empty.path));
  // The checkout is not forced, so that git refuses a path that has been taken meanwhile.
  await shadow.checkOut(made, "after", folder);
  await shadow.checkOut(changed, "after", folder, "--force");
  for (const { path, after } of [...made, ...changed]) await setPermissions(folder, path, after, earlier.get(path));
}

/** Git knows only whether a file can be run, and would make a private one readable to all. */
async function setPermissions(folder: string, path: string, version: string, like?: Stats | null): Promise<void> {
  if (!like?.isFile() || !version.startsWith("100")) return;
  const mode = like.mode & 0o777;
  const [wasRunnable, isRunnable] = [(mode & 0o100) !== 0, version.startsWith("100755")];
  const switched = isRunnable ? mode | ((mode & 0o444) >> 2) : mode & 0o666;
  await chmod(onDisk(folder, path), wasRunnable === isRunnable ? mode : switched);
}

/** The outermost folder comes first. */
function parentsOf(path: string): string[] {
  return withParents(path).slice(0, -1);
}

/** Returns what lies at a path and under it, each folder after what it holds. */
async function entriesAt(folder: string, path: string): Promise<{ path: string; isFolder: boolean }[]> {
  const stats = await statOf(folder, path);
  if (!stats?.isDirectory()) return stats ? [{ path, isFolder: false }] : [];
  const names = await readdir(onDisk(folder, path), "latin1");
  const inner = await Promise.all(names.map((name) => entriesAt(folder, `${path}/${name}`)));
  return [...inner.flat(), { path, isFolder: true }];
}
