import { lstat, readFile, readlink, realpath, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { isInside } from "../../base/paths.ts";
import { limits } from "../../chat/limits.ts";
import { stampOf } from "../../runtimes/file-stamp.ts";
import { filesUnder, namesIn } from "../folder-files.ts";
import { onDisk, readRecords, toRaw } from "../git/raw-paths.ts";
import { fromRoot, type Repository } from "../git/repository.ts";

// This file tells which of a worktree's ignored files can be made again. All paths are raw, and start at its root.

/** The record lies with git's own files for the worktree, and so goes when that does. */
const recordName = "throughline-installed.json";

/** Running what was installed fills these, and they would otherwise be all that is left of it. */
const caches = /(^|\/)(__pycache__|node_modules\/\.(cache|vite|vite-temp|vitest))$/;

/**
 * The disk does not tell who wrote a file while the setup ran, and the user may have. So only what lies in the folders
 * of package managers and compilers counts as installed.
 */
const toolFolders =
  /(^|\/)(node_modules|\.?venv|\.tox|[^/]+\.egg-info|vendor|target|Pods|_build|\.gradle|\.yarn|\.pnpm-store|\.husky\/_)\//;

/** Returns those of the paths, and of what lies under them, that the setup made or that the project's checkout has too. */
export async function findDisposable(repository: Repository, paths: string[]): Promise<string[]> {
  const { root, inert } = repository;
  const installed = await readInstalled(repository);
  const original = dirname(await inert.line(["rev-parse", "--path-format=absolute", "--git-common-dir"]));
  async function search(path: string): Promise<string[]> {
    const stats = await lstat(onDisk(root, path)).catch(() => null);
    if (!stats) return [];
    if (!stats.isDirectory()) {
      const isSafe = installed.get(path) === stampOf(stats) || (await isCopy(original, root, path).catch(() => false));
      return isSafe ? [path] : [];
    }
    if (caches.test(path)) return [path];
    const children = (await namesIn(root, path)).map((name) => `${path}/${name}`);
    const found = new Set<string>();
    for (const child of children) for (const each of await search(child)) found.add(each);
    const isWhole = children.every((child) => found.has(child));
    // A repository with a new commit needs its old files too.
    return isWhole ? [path] : children.includes(`${path}/.git`) && !found.has(`${path}/.git`) ? [] : [...found];
  }
  const disposable: string[][] = [];
  for (const path of paths) disposable.push(await search(path));
  return disposable.flat();
}

/** Call it before a setup runs, and what it gives afterwards. A file that it found there never counts as its own. */
export async function watchInstalling(worktree: Repository): Promise<() => Promise<void>> {
  const repository = fromRoot(worktree);
  const [before, known] = await Promise.all([listIgnored(repository), readInstalled(repository)]);
  return async () => {
    // A path that neither has is new, and one that both have alike is from an earlier run.
    const own = [...(await listIgnored(repository))].filter(([path]) => before.get(path) === known.get(path));
    const file = join(repository.gitFolder, recordName);
    // A sandboxed command could have left a link in its place.
    await rm(file, { force: true });
    await writeFile(file, JSON.stringify(own), { flag: "wx" });
  };
}

async function listIgnored({ inert, root }: Repository): Promise<Map<string, string>> {
  const stamps = new Map<string, string>();
  const ignored = await readRecords(inert, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]);
  const paths = ignored.filter((path) => toolFolders.test(path));
  for (let done = 0; done < paths.length; done += limits.worktreeCopyBatch) {
    const batch = paths.slice(done, done + limits.worktreeCopyBatch);
    const files = await Promise.all(batch.map((path) => filesUnder(root, path.replace(/\/$/, ""))));
    for (const { path, stats } of files.flat()) stamps.set(path, stampOf(stats));
  }
  return stamps;
}

async function readInstalled({ gitFolder }: Repository): Promise<Map<string, string>> {
  return readFile(join(gitFolder, recordName), "utf8")
    .then((text) => new Map<string, string>(JSON.parse(text)))
    .catch(() => new Map());
}

async function isCopy(original: string, root: string, path: string): Promise<boolean> {
  const [source, copy] = [onDisk(original, path), onDisk(root, path)];
  const [theirs, ours] = await Promise.all([lstat(source), lstat(copy)]);
  // A link in the project's checkout may lead to this very file.
  if (isInside(await realpath(onDisk(original, dirname(path)), "latin1"), toRaw(root))) return false;
  if (theirs.isSymbolicLink() && ours.isSymbolicLink()) {
    const [from, to] = await Promise.all([readlink(source, "latin1"), readlink(copy, "latin1")]);
    return to === from || to === resolve(toRaw(original), dirname(path), from);
  }
  if (!theirs.isFile() || !ours.isFile() || theirs.size !== ours.size) return false;
  // A copy keeps its original's time, to the millisecond.
  if (ours.size > limits.comparedFileBytes) return Math.abs(theirs.mtimeMs - ours.mtimeMs) <= 1;
  return (await readFile(source)).equals(await readFile(copy));
}
