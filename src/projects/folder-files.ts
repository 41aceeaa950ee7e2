import type { Stats } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { posix } from "node:path";
import { codeOf } from "../base/errors.ts";
import { limits } from "../chat/limits.ts";
import type { FileGroup } from "../chat/move-preview.ts";
import { Problem } from "../chat/problem.ts";
import { fromRaw, onDisk } from "./git/raw-paths.ts";

/** A file, a link or an empty folder, by its raw path. */
export interface FolderFile {
  path: string;
  stats: Stats;
}

export async function namesIn(folder: string, path: string): Promise<string[]> {
  const names = await readdir(onDisk(folder, path), "latin1").catch((error) => {
    if (codeOf(error) === "ENOENT") return [];
    const detail = `The folder ${posix.join(folder, fromRaw(path))} cannot be read (${codeOf(error)}).`;
    throw new Problem("conflict", detail, "Let the server's user read it, or move it away.");
  });
  return names.sort();
}

/**
 * Returns all that lies at or under a path, whatever git makes of it. Links are not followed, and sockets are passed
 * over.
 */
export async function filesUnder(folder: string, path = ""): Promise<FolderFile[]> {
  const stats = await lstat(onDisk(folder, path)).catch(() => null);
  if (!stats?.isDirectory()) return stats?.isFile() || stats?.isSymbolicLink() ? [{ path, stats }] : [];
  const names = await namesIn(folder, path);
  if (names.length === 0) return path ? [{ path, stats }] : [];
  return (await Promise.all(names.map((name) => filesUnder(folder, posix.join(path, name))))).flat();
}

/** Builds a list that a person can read: a repository's own files, and a folder with many, are one line each. */
export function groupFiles(all: readonly FolderFile[]): FileGroup[] {
  const files = all.filter(({ stats }) => !stats.isDirectory());
  const topOf = (path: string): string => path.replace(/\/.*/s, "/");
  const repositoryOf = (path: string): string | undefined => /^(.*?\/)??\.git\//s.exec(path)?.[0];
  const counts = new Map<string, number>();
  for (const { path } of files) if (!repositoryOf(path)) counts.set(topOf(path), (counts.get(topOf(path)) ?? 0) + 1);
  const groups = new Map<string, FileGroup>();
  for (const { path, stats } of files) {
    const isFolded = (counts.get(topOf(path)) ?? 0) > limits.unfoldedFolderFiles;
    const name = isFolded ? topOf(path) : (repositoryOf(path) ?? path);
    const { files: count = 0, bytes = 0 } = groups.get(name) ?? {};
    groups.set(name, { path: fromRaw(name), files: count + 1, bytes: bytes + stats.size });
  }
  return [...groups.values()];
}
