import { constants, copyFile, lstat, mkdir, readFile, readlink, symlink } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf, messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { FolderFile } from "../folder-files.ts";
import { fromRaw, onDisk, withParents } from "../git/raw-paths.ts";

export interface CopyPlan {
  copied: FolderFile[];
  /** The target has something else under their names. A file that it already has, byte for byte, is in neither list. */
  blocked: FolderFile[];
}

export async function planCopy(files: FolderFile[], from: string, to: string | undefined): Promise<CopyPlan> {
  if (to === undefined) return { copied: files, blocked: [] };
  const plan: CopyPlan = { copied: [], blocked: [] };
  const obstacles = new Map<string, boolean>();
  const isObstacle = async (folder: string): Promise<boolean> => {
    if (!obstacles.has(folder)) {
      const found = await lstat(onDisk(to, folder)).catch(() => null);
      // A link could lead out of the target, and the files of two repositories must never mix.
      obstacles.set(folder, found !== null && (!found.isDirectory() || /(^|\/)\.git$/.test(folder)));
    }
    return obstacles.get(folder) === true;
  };
  for (const file of files) {
    let isBlocked = false;
    for (const folder of withParents(file.path).slice(0, -1)) isBlocked ||= await isObstacle(folder);
    const found = await lstat(onDisk(to, file.path)).catch(() => null);
    if (!isBlocked && !found) plan.copied.push(file);
    else if (isBlocked || !found || !(await isSame(file, from, { path: file.path, stats: found }, to)))
      plan.blocked.push(file);
  }
  return plan;
}

async function isSame(one: FolderFile, from: string, other: FolderFile, to: string): Promise<boolean> {
  if (one.stats.isDirectory()) return true;
  if (!one.stats.isFile() || !other.stats.isFile()) return false;
  if (one.stats.size !== other.stats.size || one.stats.size > limits.comparedFileBytes) return false;
  const contents = [readFile(onDisk(from, one.path)), readFile(onDisk(to, other.path))] as const;
  return Promise.all(contents).then(
    ([a, b]) => a.equals(b),
    () => false,
  );
}

/** It fails rather than overwrite a file that has appeared since the plan. */
export async function copyFiles(files: FolderFile[], from: string, to: string): Promise<void> {
  for (const { path, stats } of files) {
    const [source, target] = [onDisk(from, path), onDisk(to, path)];
    try {
      await mkdir(stats.isDirectory() ? target : onDisk(to, dirname(path)), { recursive: true });
      if (stats.isSymbolicLink()) await symlink(await readlink(source, "buffer"), target);
      else if (stats.isFile()) await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    } catch (error) {
      // Another chat has deleted it meanwhile.
      if (codeOf(error) === "ENOENT") continue;
      const detail = `${fromRaw(path)} could not be copied, so the chat stays where it is: ${messageOf(error)}.`;
      throw new Problem("unavailable", detail, `Check the free space in ${to}, and who may read and write that path.`);
    }
  }
}
