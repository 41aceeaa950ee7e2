import { constants, copyFile, mkdir, readdir, readlink, symlink } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../chat/problem.ts";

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
      if (entry.isDirectory()) await copyFolder(from, to, wanted, path);
      else if (entry.isFile()) await copyFile(join(from, path), join(to, path), constants.COPYFILE_FICLONE);
      else if (entry.isSymbolicLink()) await symlink(await readlink(join(from, path)), join(to, path));
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
  }
}
