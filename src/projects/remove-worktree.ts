import { existsSync } from "node:fs";
import { lstat, mkdir, rename, rm } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { pathInside } from "../base/paths.ts";
import type { Staying } from "../chat/move-preview.ts";
import { Problem } from "../chat/problem.ts";
import { isFolderInUse } from "../store/projects.ts";
import { type ProjectDeps, sharedFolderOf } from "./deps.ts";
import { filesUnder, groupFiles, namesIn } from "./folder-files.ts";
import { onDisk, readRecords, withParents } from "./git/raw-paths.ts";
import { branchOf, findRepository, type Repository } from "./git/repository.ts";
import { listStatusPaths } from "./git/status.ts";
import { findDisposable } from "./worktree/disposable.ts";
import { findInherited } from "./worktree/inherited.ts";

/** What becomes of a worktree when its last chat leaves. */
export type Removal =
  | { kind: "gone" }
  /** With a `refusal`, the user can put right what holds it, and the chat should wait for that. */
  | { kind: "stay"; root: string; cause: string; refusal?: Problem }
  | {
      kind: "remove";
      repository: Repository;
      branch: string;
      /** Raw paths of what no commit holds. It is moved to `keptFolder`. */
      untracked: string[];
      keptFolder: string;
      /** The user's uncommitted work that the worktree began with. It holds up nothing, and its files are in `untracked`. */
      inherited: string[];
      /** Those of `untracked` that have gone with the chat, and need not be kept as well. */
      copied: string[];
      /** What can be made again, at or under `untracked`. It is not kept either. */
      disposable: string[];
      /** Commits that were made on no branch and then left. Each gets a branch. */
      strays: string[];
    };

export function worktreesFolderOf(deps: ProjectDeps): string {
  return join(sharedFolderOf(deps), "worktrees");
}

/** A chat works below its worktree's root if its project is a part of a repository. */
function rootOf(deps: ProjectDeps, worktree: string): string {
  const [name] = pathInside(worktree, worktreesFolderOf(deps))?.split("/") ?? [];
  return name ? join(worktreesFolderOf(deps), name) : worktree;
}

/** It also runs unasked, as when the trash is emptied, so it starts no program that an agent may have named. */
export async function planRemoval(deps: ProjectDeps, worktree: string): Promise<Removal> {
  const root = rootOf(deps, worktree);
  if (!existsSync(root)) return { kind: "gone" };
  if (await isFolderInUse(deps.store.db, root)) return { kind: "stay", root, cause: "is a project's folder" };
  const repository = await findRepository(root, deps.env);
  if (!repository || repository.prefix) return { kind: "stay", root, cause: "has lost its repository" };
  const { gitFolder } = repository;
  const refuse = (cause: string, remedy: string): Removal => {
    return { kind: "stay", root, cause, refusal: new Problem("conflict", `The chat's worktree ${cause}.`, remedy) };
  };
  const uncommitted = await listStatusPaths(repository);
  const inherited = await findInherited(repository, uncommitted);
  if (uncommitted.length > inherited.length) {
    return refuse("has changes that are not committed", `Commit them, or discard them in ${root}.`);
  }
  const branch = await branchOf(repository);
  if (!branch)
    return refuse("is on no branch, and may hold the only copy of commits", `Run \`git switch -c NAME\` in ${root}.`);
  if (existsSync(join(gitFolder, "modules"))) return { kind: "stay", root, cause: "holds the commits of submodules" };
  if (existsSync(join(gitFolder, "locked"))) return { kind: "stay", root, cause: "is locked" };
  const [untracked, strays] = await Promise.all([untrackedIn(repository, inherited), strayCommits(repository)]);
  let keptFolder = `${root}-kept`;
  for (let count = 2; existsSync(keptFolder); count++) keptFolder = `${root}-kept-${count}`;
  const disposable = await findDisposable(repository, untracked);
  return { kind: "remove", repository, branch, untracked, keptFolder, inherited, copied: [], disposable, strays };
}

/** Gives the folders in which files were kept. */
export async function removeWorktree(removal: Removal): Promise<string[]> {
  if (removal.kind !== "remove") return removal.kind === "stay" ? [removal.root] : [];
  const { repository, untracked, keptFolder, inherited, copied, disposable, strays } = removal;
  const { inert, root } = repository;
  for (const id of strays) await inert.run(["branch", "--", branchFor(id), id]);
  const moved: string[] = [];
  try {
    for (const path of untracked) {
      await mkdir(onDisk(keptFolder, dirname(path)), { recursive: true, mode: 0o700 });
      await rename(onDisk(root, path), onDisk(keptFolder, path));
      moved.push(path);
      // Git takes a tracked nested repository for unchanged while its folder is there and empty.
      if ((await lstat(onDisk(keptFolder, path))).isDirectory()) await mkdir(onDisk(root, path));
    }
    // Git's own check would take a touched file in LFS for changed. It is left to word the refusal.
    const expected = new Set(inherited);
    const force = (await listStatusPaths(repository)).every((path) => expected.has(path)) ? ["--force"] : [];
    await inert.run(["worktree", "remove", ...force, "--", root]);
  } catch (error) {
    for (const path of moved) await rename(onDisk(keptFolder, path), onDisk(root, path));
    await rm(keptFolder, { recursive: true, force: true });
    throw error;
  }
  const dropped = new Set([...copied, ...disposable]);
  const isKept = untracked.some((path) => !dropped.has(path));
  for (const path of isKept ? dropped : [""]) await rm(onDisk(keptFolder, path), { recursive: true, force: true });
  return isKept ? [keptFolder] : [];
}

export async function describeRemoval(removal: Removal): Promise<Staying[]> {
  if (removal.kind === "gone") return [];
  if (removal.kind === "stay") {
    return [{ what: `The worktree stays in ${removal.root}, since it ${removal.cause}.`, files: [] }];
  }
  const { repository, branch, untracked, keptFolder, copied, disposable, strays } = removal;
  const dropped = new Set([...copied, ...disposable]);
  const kept = untracked.filter((path) => !dropped.has(path));
  const found = (await Promise.all(kept.map((path) => filesUnder(repository.root, path)))).flat();
  const files = groupFiles(found.filter(({ path }) => !withParents(path).some((each) => dropped.has(each))));
  return [
    { what: `The branch ${branch} stays in the project's repository, and the worktree is removed.`, files: [] },
    ...strays.map((id) => ({ what: `Commits that were made on no branch stay on ${branchFor(id)}.`, files: [] })),
    ...(files.length > 0 ? [{ what: `Files that no commit holds are kept in ${keptFolder}:`, files }] : []),
  ];
}

function branchFor(commit: string): string {
  return `throughline/kept-${commit.slice(0, 8)}`;
}

/**
 * Reads from the disk, since git's own lists pass over a repository inside a tracked folder, and over a file that it
 * was told not to look at.
 */
async function untrackedIn({ inert, root }: Repository, changed: string[]): Promise<string[]> {
  const records = await readRecords(inert, ["ls-files", "-z", "-v"]);
  const tracked = new Set(records.filter((record) => record.startsWith("H ")).map((record) => record.slice(2)));
  const parents = new Set([...tracked].flatMap((path) => withParents(path).slice(0, -1)));
  for (const path of changed) tracked.delete(path);
  const search = async (folder: string): Promise<string[]> => {
    const found: string[] = [];
    for (const name of await namesIn(root, folder)) {
      const path = posix.join(folder, name);
      if (path === ".git") continue;
      const isFolder = (await lstat(onDisk(root, path))).isDirectory();
      if (isFolder && parents.has(path)) found.push(...(await search(path)));
      else if (isFolder ? await holdsFiles(root, path) : !tracked.has(path)) found.push(path);
    }
    return found;
  };
  return search("");
}

async function holdsFiles(root: string, folder: string): Promise<boolean> {
  for (const name of await namesIn(root, folder)) {
    const path = `${folder}/${name}`;
    if (!(await lstat(onDisk(root, path))).isDirectory() || (await holdsFiles(root, path))) return true;
  }
  return false;
}

/** Only the worktree's own reflog remembers them, and that goes with it. */
async function strayCommits({ inert }: Repository): Promise<string[]> {
  const log = (await inert.lineOrNull(["reflog", "show", "--format=%gs", "HEAD", "--"])) ?? "";
  const strays: string[] = [];
  for (const id of new Set(log.match(/(?<=^checkout: moving from )[\da-f]{40,64}(?= )/gm))) {
    if (await inert.lineOrNull(["rev-list", "--max-count=1", id, "--not", "--all"])) strays.push(id);
  }
  return strays;
}
