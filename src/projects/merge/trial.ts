import { randomUUID } from "node:crypto";
import { cp, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { updateIndex } from "../git/commit.ts";
import { type RawChange, readRawDiff } from "../git/diff.ts";
import { failureOf, type Git } from "../git/git.ts";
import { type Base, type ChatBranch, headOfBranch, listWork, mergeHeadOf } from "./chat-branch.ts";

/** What a merge of the worktree's present files with the base would give. */
interface Trial {
  uncommitted: string[];
  leftOut: string[];
  conflicts: string[];
  /** What it would change in the base. */
  changes: RawChange[];
}

const nobody = ["AUTHOR", "COMMITTER"].flatMap((role) => [
  [`GIT_${role}_NAME`, "Throughline"],
  [`GIT_${role}_EMAIL`, "throughline@localhost"],
]);

/** Merges with an index and objects of its own, so that the repository stays as it is. */
export async function tryMerge(branch: ChatBranch, base: Base): Promise<Trial> {
  const { gitFolder, index, objects } = branch.repository;
  // It lies beside the real index, where a sandbox can reach it.
  const scratch = join(gitFolder, `throughline-trial-${randomUUID()}`);
  const [head, mergeHead, { uncommitted, leftOut }] = await Promise.all([
    headOfBranch(branch),
    mergeHeadOf(branch),
    listWork(branch),
  ]);
  await mkdir(join(scratch, "info"), { recursive: true });
  try {
    await writeFile(join(scratch, "info/alternates"), `${objects}\n`);
    await cp(index, join(scratch, "index"), { preserveTimestamps: true });
    const env = { GIT_INDEX_FILE: join(scratch, "index"), GIT_OBJECT_DIRECTORY: scratch };
    const git = branch.git.with({ ...env, ...Object.fromEntries(nobody) }, ["-c", "core.splitIndex=false"]);
    let work = head;
    if (uncommitted.length > 0 || mergeHead) {
      // It fails for a nested repository with no commit, and still adds the rest.
      await git.attempt(["add", "--all", "--ignore-errors"], { timeoutMs: limits.longGitMs });
      if (leftOut.length > 0) await updateIndex(git, head, leftOut);
      const parents = ["-p", head, ...(mergeHead ? ["-p", mergeHead] : [])];
      work = await git.line(["commit-tree", ...parents, "-m", "Trial", await git.line(["write-tree"])]);
    }
    const { tree, conflicts } = await mergeTrees(git, base.tip, work);
    return { uncommitted, leftOut, conflicts, changes: await readRawDiff(git, [base.tip, tree]) };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Merges two commits without a checkout. */
export async function mergeTrees(
  git: Git,
  ours: string,
  theirs: string,
): Promise<{ tree: string; conflicts: string[] }> {
  const args = ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs];
  const result = await git.attempt(args, { timeoutMs: limits.longGitMs });
  if (result.code === 129) throw new Problem("conflict", "Merging needs git 2.38 or later.", "Upgrade git.");
  const [tree, ...conflicts] = result.output.toString().split("\0").filter(Boolean);
  if (!tree) throw failureOf(args, result);
  // Git names no file for some conflicts, such as a folder that was renamed in two ways.
  return { tree, conflicts: result.code !== 0 && conflicts.length === 0 ? ["a renamed folder"] : conflicts };
}
