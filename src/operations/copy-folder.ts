import { constants, copyFile, mkdir, readdir, readlink, stat, symlink } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, messageOf } from "../base/errors.ts";
import { Problem } from "../chat/problem.ts";

/**
 * Copies a folder in which agents may be at work. Unlike `cp` it passes over sockets, and over what vanishes meanwhile.
 * `wanted` is given each path from the folder.
 */
export async function copyFolder(
  from: string,
  to: string,
  wanted: (path: string) => boolean,
  under = "",
): Promise<void> {
  const entries = await readdir(join(from, under), { withFileTypes: true });
  await mkdir(join(to, under), { recursive: true, mode: 0o700 });
  for (const entry of entries) {
    const path = join(under, entry.name);
    if (!wanted(path)) continue;
    try {
      // At the top a link stands for what it leads to, as when `projects` lies on a larger disk.
      const found = under === "" ? await stat(join(from, path)) : entry;
      if (found.isDirectory()) await copyFolder(from, to, wanted, path);
      else if (found.isFile()) await copyFile(join(from, path), join(to, path), constants.COPYFILE_FICLONE);
      else if (found.isSymbolicLink()) await symlink(await readlink(join(from, path)), join(to, path));
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
  }
}

export function explainCopyError(error: unknown, what: "backup" | "restore" | "move"): unknown {
  if (!codeOf(error)) return error;
  const remedy =
    "Check the free space, and who may read and write that path. On a mounted disk, name a folder inside it.";
  return new Problem("unavailable", `The ${what} failed: ${messageOf(error)}.`, remedy);
}
