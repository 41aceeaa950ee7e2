import { existsSync } from "node:fs";
import { lstat, readFile } from "node:fs/promises";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { nameSome } from "../../wording/amounts.ts";
import { sandboxOf } from "../../workspace/chat-context.ts";
import { updateIndex } from "../git/commit.ts";
import { type RawChange, readRawDiff } from "../git/diff.ts";
import type { Git } from "../git/git.ts";
import { operationOf } from "../git/progress.ts";
import { fromRaw, onDisk, withParents } from "../git/raw-paths.ts";
import { findRepository, gitPath } from "../git/repository.ts";
import { type ChatBranch, listUncommittedPaths } from "./chat-branch.ts";

interface Checkout {
  root: string;
  git: Git;
}

/** Finds where a branch is checked out, and refuses if these changes would disturb anything there. */
export async function requireClearCheckout(
  branch: ChatBranch,
  name: string,
  changes: RawChange[],
): Promise<(Checkout & { alike: string[] }) | null> {
  const checkout = await findCheckout(branch, name);
  if (!checkout) return null;
  const touched = await findOverlap(checkout, changes);
  const alike =
    touched.size > 0
      ? await findAlike(
          checkout,
          changes.filter(({ path }) => touched.has(path)),
        )
      : [];
  for (const path of alike) touched.delete(path);
  const overlap = [...touched].map(fromRaw);
  if (overlap.length === 0) return { ...checkout, alike };
  const detail = `The merge would overwrite uncommitted work in ${checkout.root}: ${nameSome(overlap)}.`;
  throw new Problem("conflict", detail, "Commit it, stash it or move it away, and merge again.");
}

/** Only a fast-forward ever reaches a checkout, so it cannot be left half merged. */
export async function fastForward(git: Git, commit: string, alike: string[] = []): Promise<void> {
  // Git leaves a file alone once the index has what the merge brings.
  const undo = alike.length > 0 ? await updateIndex(git, commit, alike) : null;
  const carefully = ["--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore", "--quiet"];
  await git.run(["merge", ...carefully, commit], { timeoutMs: limits.longGitMs }).catch(async (error) => {
    await undo?.();
    throw error;
  });
}

/** Finds the files that are already as the merge would leave them, as when a worktree began with copies of them. */
async function findAlike({ root, git }: Checkout, changes: RawChange[]): Promise<string[]> {
  const staged = new Map((await readRawDiff(git, ["--cached", "HEAD"])).map(({ path, after }) => [path, after]));
  const alike: string[] = [];
  for (const { path, after } of changes) {
    if ((staged.get(path) ?? after) !== after) continue;
    const stats = await lstat(onDisk(root, path)).catch(() => null);
    const id = stats?.isFile() && (await git.lineOrNull(["hash-object", "--", fromRaw(path)]));
    const mode = stats && stats.mode & 0o100 ? "100755" : "100644";
    if (stats ? after === `${mode} ${id}` : after.startsWith("000000")) alike.push(path);
  }
  return alike;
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
  const objects = await gitPath(repository.inert, "objects");
  const list = await repository.inert.line(["worktree", "list", "--porcelain", "-z"]);
  for (const [first = "", ...facts] of list.split("\0\0").map((entry) => entry.split("\0"))) {
    const [folder, isOnIt] = [first.replace("worktree ", ""), facts.includes(`branch ${ref}`)];
    if (!(isOnIt || facts.includes("detached")) || !existsSync(folder)) continue;
    const found = await findRepository(folder, env);
    // A sandboxed agent can write this list, and must not get another folder opened to its hooks.
    if (!found || found.prefix || (await gitPath(found.inert, "objects")) !== objects) continue;
    const operation = await operationOf(found);
    if (operation && (isOnIt || (await returnsTo(found.inert, name)))) {
      const detail = `${name} is in the middle of \`git ${operation}\` in ${found.root}.`;
      throw new Problem("conflict", detail, "Finish or abort that, and merge again.");
    }
    if (isOnIt) return { root: found.root, git: found.git.within(sandboxOf(deps, { project, folder: found.root })) };
  }
  return null;
}

/** A rebase and a bisect leave their branch, and expect to find it as it was. */
async function returnsTo(git: Git, name: string): Promise<boolean> {
  for (const file of ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"]) {
    const text = await readFile(await gitPath(git, file), "utf8").catch(() => "");
    if ([name, `refs/heads/${name}`].includes(text.trimEnd())) return true;
  }
  return false;
}
