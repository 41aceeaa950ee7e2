import { existsSync } from "node:fs";
import { copyFile, mkdir, readFile, readlink, rm, rmdir, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isInside } from "../../base/paths.ts";
import { Problem } from "../../chat/problem.ts";
import { nameSome } from "../../wording/amounts.ts";
import { dataFoldersOf, type ProjectDeps, sharedFolderOf } from "../deps.ts";
import { type FolderFile, filesUnder, namesIn } from "../folder-files.ts";
import { fromRaw, onDisk, withParents } from "../git/raw-paths.ts";
import { copyPaths } from "../worktree/copy-files.ts";

// A folder without a commit can have no worktree, so each fork gets a plain copy of it. All paths here are raw.

/** This maps each file to its mode, size and time, by which a change is known. */
type Stamps = Map<string, string>;
type Files = Map<string, FolderFile["stats"]>;

export function copyFolderOf(deps: ProjectDeps, chatId: string): string {
  return join(sharedFolderOf(deps), "copies", chatId);
}

export async function makeCopy(deps: ProjectDeps, folder: string, copy: string): Promise<void> {
  const refuse = (cause: string): Problem =>
    new Problem(
      "conflict",
      `${folder} has no git commit, so each model needs a copy of it. ${cause}`,
      "Commit its files to a git repository there, or compare in a smaller folder.",
    );
  if (dataFoldersOf(deps).some((data) => isInside(data, folder))) throw refuse("It holds Throughline's own data.");
  await mkdir(copy, { recursive: true, mode: 0o700 });
  const startedAt = Date.now();
  await copyPaths(folder, copy, await ownNamesIn(folder)).catch((error) => {
    throw error instanceof Problem ? refuse(error.detail) : error;
  });
  // The copy may lack an edit that was saved meanwhile, so such a file counts as changed.
  const unchanged = new Map([...(await listFiles(folder))].filter(([, { ctimeMs }]) => ctimeMs < startedAt));
  const stamps = [unchanged, await listFiles(copy)].map((files) => [...stampsOf(files)]);
  await writeFile(`${copy}.json`, JSON.stringify(stamps));
}

export async function removeCopy(copy: string): Promise<void> {
  for (const path of [copy, `${copy}.json`]) await rm(path, { recursive: true, force: true });
}

/** Makes the copy's changes in the folder. It changes nothing if one of those files has changed there too. */
export async function applyCopy(copy: string, folder: string): Promise<void> {
  if (!existsSync(copy))
    throw new Problem("conflict", `The chat's folder ${copy} no longer exists.`, "Keep another one.");
  const hasRepository = (root: string): boolean => existsSync(join(root, ".git"));
  if (hasRepository(copy) && hasRepository(folder)) {
    const detail = `${folder} and the chat's copy ${copy} each hold a git repository, so nothing was copied.`;
    throw new Problem("conflict", detail, "Move away the `.git` that you do not want, and keep it again.");
  }
  const stored: [string, string][][] = JSON.parse(await readFile(`${copy}.json`, "utf8"));
  const [folderBefore, copyBefore] = [new Map(stored[0]), new Map(stored[1])];
  const [inFolder, inCopy] = [await listFiles(folder), await listFiles(copy)];
  const [folderNow, copyNow] = [stampsOf(inFolder), stampsOf(inCopy)];
  const contentOf = async (root: string, files: Files, path: string): Promise<Buffer | undefined> => {
    const [stats, file] = [files.get(path), onDisk(root, path)];
    return stats && (stats.isSymbolicLink() ? readlink(file, "buffer") : readFile(file));
  };

  const [changed, clashing]: [string[], string[]] = [[], []];
  for (const path of new Set([...copyBefore.keys(), ...copyNow.keys()])) {
    if (copyBefore.get(path) === copyNow.get(path)) continue;
    // A new file or link may stand where the copy has a folder.
    const isBlocked = withParents(path)
      .slice(0, -1)
      .some((parent) => folderNow.has(parent) && folderNow.get(parent) !== folderBefore.get(parent));
    if (!isBlocked && folderBefore.get(path) === folderNow.get(path)) changed.push(path);
    else {
      const [ours, theirs] = [await contentOf(folder, inFolder, path), await contentOf(copy, inCopy, path)];
      if (ours && theirs ? !ours.equals(theirs) : ours !== theirs) clashing.push(path);
    }
  }
  if (clashing.length > 0) {
    const detail = `${nameSome(clashing.map(fromRaw))} changed in ${folder} too, so nothing was copied there.`;
    throw new Problem("conflict", detail, `Make each the same as in ${copy}, and keep it again.`);
  }

  for (const path of changed) if (inFolder.has(path)) await rm(onDisk(folder, path));
  // A folder that the agent removed goes too, unless it holds other files.
  for (const path of changed.filter((each) => !inCopy.has(each)))
    for (const parent of withParents(path).slice(0, -1).reverse())
      if (inCopy.has(parent) || !existsSync(onDisk(copy, parent))) await rmdir(onDisk(folder, parent)).catch(() => {});
  for (const path of changed.filter((each) => inCopy.has(each))) {
    const [source, target] = [onDisk(copy, path), onDisk(folder, path)];
    await mkdir(onDisk(folder, dirname(path)), { recursive: true });
    if (inCopy.get(path)?.isSymbolicLink()) await symlink(await readlink(source, "buffer"), target);
    else await copyFile(source, target);
  }
  if (hasRepository(copy)) await copyPaths(copy, folder, [".git"]);
}

async function ownNamesIn(folder: string): Promise<string[]> {
  return (await namesIn(folder, "")).filter((name) => name !== ".git");
}

async function listFiles(folder: string): Promise<Files> {
  const all = await Promise.all((await ownNamesIn(folder)).map((name) => filesUnder(folder, name)));
  return new Map(all.flat().flatMap(({ path, stats }) => (stats.isDirectory() ? [] : [[path, stats]])));
}

function stampsOf(files: Files): Stamps {
  return new Map([...files].map(([path, { mode, size, mtimeMs }]) => [path, `${mode} ${size} ${mtimeMs}`]));
}
