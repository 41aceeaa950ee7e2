import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { lstat, mkdir, readFile, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { nameSome } from "../../wording/amounts.ts";
import { sandboxOf } from "../../workspace/chat-context.ts";
import { updateIndex } from "../git/commit.ts";
import { type RawChange, readRawDiff } from "../git/diff.ts";
import type { Git } from "../git/git.ts";
import { operationOf } from "../git/progress.ts";
import { fromRaw, isPlainFolder, joinRecords, onDisk, readRecords, withParents } from "../git/raw-paths.ts";
import { findRepository, type Repository } from "../git/repository.ts";
import { backupFolderOf } from "../leftovers.ts";
import { copyPaths } from "../worktree/copy-files.ts";
import { findAsInherited } from "../worktree/inherited.ts";
import { type ChatBranch, listUncommittedPaths, listWork } from "./chat-branch.ts";

interface Checkout {
  root: string;
  git: Git;
}

/** A checkout whose uncommitted files are in no danger from a merge, though it changes these. */
interface ClearCheckout extends Checkout {
  /** These are already as the merge would leave them. */
  alike: string[];
  /** These are still as the worktree inherited them, and the merge brings their later versions. */
  outdated: string[];
}

/** Finds where a branch is checked out, and refuses if these changes would disturb anything there. */
export async function requireClearCheckout(
  branch: ChatBranch,
  name: string,
  changes: RawChange[],
): Promise<ClearCheckout | null> {
  const checkout = await findCheckout(branch, name);
  if (!checkout) return null;
  const touched = await findOverlap(checkout, changes);
  const harmless = await findHarmless(
    branch,
    checkout,
    changes.filter(({ path }) => touched.has(path)),
  );
  for (const path of [...harmless.alike, ...harmless.outdated]) touched.delete(path);
  if (touched.size === 0) return { ...checkout, ...harmless };
  const detail = `The merge would overwrite uncommitted work in ${checkout.root}: ${nameSome([...touched].map(fromRaw))}.`;
  throw new Problem("conflict", detail, "Commit it, stash it or move it away, and merge again.");
}

/** Moves the chat's own branch on. An inherited file gives way to the version that the commit brings. */
export async function fastForwardWorktree(branch: ChatBranch, commit: string): Promise<void> {
  const { git, repository } = branch;
  const leftOut = new Set((await listWork(branch)).leftOut);
  const incoming = leftOut.size > 0 ? await readRawDiff(git, ["HEAD", commit]) : [];
  const outdated = incoming.map(({ path }) => path).filter((path) => leftOut.has(path));
  await fastForward(branch, { root: repository.root, git, alike: [], outdated }, commit);
}

/** Only a fast-forward ever reaches a checkout, so it cannot be left half merged. */
export async function fastForward(
  { deps, chatId }: ChatBranch,
  { root, git, alike, outdated }: ClearCheckout,
  commit: string,
): Promise<void> {
  const copies = join(backupFolderOf(deps, chatId), randomUUID());
  if (outdated.length > 0) {
    await mkdir(copies, { recursive: true, mode: 0o700 });
    await copyPaths(root, copies, outdated);
  }
  // Git leaves a file alone once the index has what the merge brings.
  const settled = [...alike, ...outdated];
  const undo = settled.length > 0 ? await updateIndex(git, commit, settled) : null;
  const carefully = ["--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--quiet"];
  try {
    // This comes first, since the merge's hooks must see these files, and the user may save one while they run.
    if (outdated.length > 0) await checkOutFiles({ root, git }, outdated);
    await git.run(["merge", ...carefully, commit], { timeoutMs: limits.longGitMs });
  } catch (error) {
    if (outdated.length > 0) await putBack({ root, git }, outdated, copies);
    await undo?.();
    throw error;
  }
}

/** Undoes `checkOutFiles`, but for a file that has been edited since. Its copy then stays. */
async function putBack({ root, git }: Checkout, paths: string[], copies: string): Promise<void> {
  const edited = new Set(await readRecords(git, ["ls-files", "-z", "--modified", "--others", "--exclude-standard"]));
  const untouched = paths.filter((path) => !edited.has(path));
  await removeFiles(root, untouched);
  await copyPaths(copies, root, untouched);
  if (untouched.length === paths.length) await rm(copies, { recursive: true });
}

async function removeFiles(root: string, paths: string[]): Promise<void> {
  for (const path of paths) {
    const stats = await lstat(onDisk(root, path)).catch(() => null);
    if (stats && !stats.isDirectory() && (await isPlainFolder(root, dirname(path)))) await rm(onDisk(root, path));
  }
}

/** Makes these files as the index has them. */
async function checkOutFiles({ root, git }: Checkout, paths: string[]): Promise<void> {
  const tracked = new Set(await readRecords(git, ["ls-files", "-z"]));
  const deleted = paths.filter((path) => !tracked.has(path));
  await removeFiles(root, deleted);
  const input = joinRecords(paths.filter((path) => tracked.has(path)));
  await git.run(["checkout-index", "--force", "--index", "-z", "--stdin"], { input, timeoutMs: limits.longGitMs });
}

/** A staged version that is neither on the disk nor in the merge would be lost, so such a file is never harmless. */
async function findHarmless(
  { repository }: ChatBranch,
  { root, git }: Checkout,
  changes: RawChange[],
): Promise<Pick<ClearCheckout, "alike" | "outdated">> {
  if (changes.length === 0) return { alike: [], outdated: [] };
  const staged = new Map((await readRawDiff(git, ["--cached", "HEAD"])).map(({ path, after }) => [path, after]));
  const [alike, others]: [string[], string[]] = [[], []];
  for (const { path, after } of changes) {
    const stats = await lstat(onDisk(root, path)).catch(() => null);
    const id = stats?.isFile() && (await git.lineOrNull(["hash-object", "--", fromRaw(path)]));
    const mode = stats && stats.mode & 0o100 ? "100755" : "100644";
    const isOnDisk = (side: string): boolean => (stats ? side === `${mode} ${id}` : side.startsWith("000000"));
    const inIndex = staged.get(path) ?? after;
    if (inIndex !== after && !isOnDisk(inIndex)) continue;
    if (isOnDisk(after)) alike.push(path);
    else if (!stats?.isDirectory()) others.push(path);
  }
  return { alike, outdated: await findAsInherited(repository, root, others) };
}

/** Git by itself would bring back a file that the user has deleted, and overwrite an ignored one. */
export async function findOverlap({ root, git }: Checkout, changes: RawChange[]): Promise<Set<string>> {
  const changed = new Set(changes.map(({ path }) => path));
  const folders = new Set([...changed].flatMap(withParents));
  const uncommitted = (await listUncommittedPaths(git)).filter((path) => !path.endsWith("/"));
  const overlap = uncommitted.filter((path) => folders.has(path) || withParents(path).some((it) => changed.has(it)));
  for (const { path, before } of changes) {
    const stats = before.startsWith("000000") && (await lstat(onDisk(root, path)).catch(() => null));
    // A disk that ignores case finds a file under the name that it is about to be given.
    const isRenamed = (): boolean => [...changed].some((it) => it !== path && it.toLowerCase() === path.toLowerCase());
    if (stats && !stats.isDirectory() && !isRenamed()) overlap.push(path);
  }
  return new Set(overlap);
}

async function findCheckout({ deps, project, repository, env }: ChatBranch, name: string): Promise<Checkout | null> {
  const ref = `refs/heads/${name}`;
  const list = await repository.inert.line(["worktree", "list", "--porcelain", "-z"]);
  for (const [first = "", ...facts] of list.split("\0\0").map((entry) => entry.split("\0"))) {
    const [folder, isOnIt] = [first.replace("worktree ", ""), facts.includes(`branch ${ref}`)];
    if (!(isOnIt || facts.includes("detached")) || !existsSync(folder)) continue;
    const found = await findRepository(folder, env);
    // A sandboxed agent can write this list, and must not get another folder opened to its hooks.
    if (!found || found.prefix || found.objects !== repository.objects) continue;
    const operation = await operationOf(found);
    if (operation && (isOnIt || (await returnsTo(found, name)))) {
      const detail = `${name} is in the middle of \`git ${operation}\` in ${found.root}.`;
      throw new Problem("conflict", detail, "Finish or abort that, and merge again.");
    }
    if (isOnIt) return { root: found.root, git: found.git.within(sandboxOf(deps, { project, folder: found.root })) };
  }
  return null;
}

/** A rebase and a bisect leave their branch, and expect to find it as it was. */
async function returnsTo({ gitFolder }: Repository, name: string): Promise<boolean> {
  for (const file of ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"]) {
    const text = await readFile(join(gitFolder, file), "utf8").catch(() => "");
    if ([name, `refs/heads/${name}`].includes(text.trimEnd())) return true;
  }
  return false;
}
