import { randomUUID } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { limits } from "../../chat/limits.ts";
import type { Merged, MergePreview, NewMerge } from "../../chat/merge.ts";
import { Problem } from "../../chat/problem.ts";
import { nameSome } from "../../wording/amounts.ts";
import { readRawDiff } from "../git/diff.ts";
import { failureOf } from "../git/git.ts";
import { fromRaw } from "../git/raw-paths.ts";
import {
  afterSquash,
  type Base,
  baseOfBranch,
  type ChatBranch,
  commitWork,
  draftMessage,
  headOfBranch,
  listCommits,
  mergeHeadOf,
  requireNoInnerWork,
  saveBase,
} from "./chat-branch.ts";
import { fastForward, fastForwardWorktree, findOverlap, requireClearCheckout } from "./checkouts.ts";
import { mergeTrees, tryMerge } from "./trial.ts";

export async function previewMerge(branch: ChatBranch, named?: string): Promise<MergePreview> {
  const base = await baseOfBranch(branch, named);
  const [{ uncommitted, leftOut, conflicts, changes }, commits, behind] = await Promise.all([
    tryMerge(branch, base),
    listCommits(branch, base),
    countMissing(branch, "HEAD", base.tip),
  ]);
  const isReady = changes.length > 0 || uncommitted.length > 0;
  let refusal: MergePreview["refusal"] = null;
  try {
    requireNoInnerWork(uncommitted);
    if (isReady && conflicts.length === 0) await requireClearCheckout(branch, base.name, changes);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    refusal = { detail: error.detail, remedy: error.remedy };
  }
  return {
    branch: branch.name,
    base: base.name,
    commits: commits.map(({ subject }) => subject),
    uncommitted: uncommitted.map(fromRaw),
    leftOut: leftOut.map(fromRaw),
    behind,
    state: conflicts.length > 0 ? "conflict" : isReady ? "ready" : (await hasOwnWork(branch)) ? "merged" : "empty",
    conflicts,
    refusal,
    message: draftMessage(branch, uncommitted.length > 0 ? [] : commits),
  };
}

/** All that could refuse the merge is tried first, so that a refusal leaves even the worktree uncommitted. */
export async function mergeIntoBase(branch: ChatBranch, request: NewMerge): Promise<Merged> {
  const { git } = branch;
  const tried = await baseOfBranch(branch, request.base);
  const trial = await tryMerge(branch, tried);
  requireNoConflict(branch, tried, trial.conflicts);
  if (trial.changes.length > 0) await requireClearCheckout(branch, tried.name, trial.changes);
  const committed = await commitWork(branch, request.message);

  // The commit's hooks may have changed files, and have taken long enough for the base to move.
  const [base, head] = await Promise.all([baseOfBranch(branch, tried.name), headOfBranch(branch)]);
  const { tree, conflicts } = await mergeTrees(git, base.tip, head);
  requireNoConflict(branch, base, conflicts);
  const changes = await readRawDiff(git, [base.tip, tree]);
  const names = { from: branch.name, into: base.name, committed, leftOut: trial.leftOut.map(fromRaw) };
  if (changes.length === 0) return { ...names, outcome: "up_to_date", commit: base.tip };

  const outcome =
    request.method === "squash" ? "squash" : (await mayFastForward(branch, base)) ? "fast_forward" : "merge";
  let commit = head;
  if (outcome === "squash") {
    const message = request.message ?? draftMessage(branch, await listCommits(branch, base));
    commit = await makeCommit(branch, tree, [base.tip], message);
  } else if (outcome === "merge") {
    commit = await makeCommit(branch, tree, [base.tip, head], `Merge branch '${branch.name}' into ${base.name}`);
  }
  const checkout = await requireClearCheckout(branch, base.name, changes);
  if (checkout) await fastForward(branch, checkout, commit);
  else await git.run(["update-ref", "-m", `merge ${branch.name}`, `refs/heads/${base.name}`, commit, base.tip]);
  await saveBase(branch, base.name);

  // The squash of a lone commit, made within the same second, is that very commit.
  if (outcome === "squash" && commit !== head) {
    // Without this, the next merge would meet the squashed lines as someone else's, and conflict with them.
    await makeCommit(branch, tree, [head, commit], `Merge branch '${base.name}' ${afterSquash}`)
      .then((joined) => fastForwardWorktree(branch, joined))
      .catch((err) => branch.deps.log.error({ err }, "could not merge a squash back into its branch"));
  }
  return { ...names, outcome, commit };
}

/** Merges the base into the branch. It never rebases, since a branch that was pushed would then need force. */
export async function updateFromBase(branch: ChatBranch, named?: string): Promise<Merged> {
  const { git, repository } = branch;
  const base = await baseOfBranch(branch, named);
  const names = { from: base.name, into: branch.name, leftOut: [] };
  if ((await countMissing(branch, "HEAD", base.tip)) === 0) {
    return { ...names, outcome: "up_to_date", commit: await headOfBranch(branch), committed: [] };
  }
  const trial = await tryMerge(branch, base);
  requireNoConflict(branch, base, trial.conflicts);
  const incoming = await readRawDiff(git, [`HEAD...${base.tip}`]);
  const inTheWay = await findOverlap({ root: repository.root, git }, incoming);
  for (const path of trial.leftOut) inTheWay.delete(path);
  const committed = inTheWay.size > 0 || (await mergeHeadOf(branch)) ? await commitWork(branch) : [];

  const head = await headOfBranch(branch);
  const { tree, conflicts } = await mergeTrees(git, head, base.tip);
  requireNoConflict(branch, base, conflicts);
  const isAhead = (await countMissing(branch, base.tip, head)) > 0;
  const message = `Merge branch '${base.name}' into ${branch.name}`;
  const commit = isAhead ? await makeCommit(branch, tree, [head, base.tip], message) : base.tip;
  await fastForwardWorktree(branch, commit);
  return { ...names, outcome: isAhead ? "merge" : "fast_forward", commit, committed };
}

function requireNoConflict(branch: ChatBranch, base: Base, conflicts: string[]): void {
  if (conflicts.length === 0) return;
  const detail = `${branch.name} conflicts with ${base.name} in ${nameSome(conflicts)}. Nothing was merged.`;
  throw new Problem("conflict", detail, "Ask the agent to resolve it, as with `throughline merge CHAT --resolve`.");
}

async function countMissing({ repository }: ChatBranch, from: string, to: string): Promise<number> {
  return Number(await repository.inert.line(["rev-list", "--count", `${from}..${to}`, "--"]));
}

/** Once a branch is merged, only its reflog tells it from one on which nothing was done. */
async function hasOwnWork({ repository, name }: ChatBranch): Promise<boolean> {
  const log = await repository.inert.lineOrNull(["reflog", "show", "--format=%gs", `refs/heads/${name}`, "--"]);
  return /^(commit|cherry-pick|revert|am)\b/m.test(log ?? "");
}

async function mayFastForward(branch: ChatBranch, base: Base): Promise<boolean> {
  if ((await branch.git.lineOrNull(["config", "--type=bool", "merge.ff"])) === "false") return false;
  return (await countMissing(branch, "HEAD", base.tip)) === 0;
}

/** `git commit-tree` needs no checkout, but by itself it neither asks the user's hooks nor signs. */
async function makeCommit(
  { git, repository }: ChatBranch,
  tree: string,
  parents: string[],
  message: string,
): Promise<string> {
  if ((await git.lineOrNull(["var", "GIT_COMMITTER_IDENT"])) === null) {
    const remedy = "Set user.name and user.email with `git config --global` on the server.";
    throw new Problem("conflict", "git does not know who you are.", remedy);
  }
  const file = join(repository.gitFolder, `throughline-message-${randomUUID()}`);
  await writeFile(file, `${message}\n`);
  try {
    for (const hook of [...(parents.length > 1 ? [["pre-merge-commit"]] : []), ["commit-msg", "--", file]]) {
      const result = await git.attempt(["hook", "run", "--ignore-missing", ...hook], { timeoutMs: limits.longGitMs });
      if (result.code !== 0) throw failureOf([`hook ${hook[0]}`], result);
    }
    const signing = (await git.lineOrNull(["config", "--type=bool", "commit.gpgSign"])) === "true" ? ["-S"] : [];
    return await git.line(["commit-tree", ...signing, ...parents.flatMap((id) => ["-p", id]), "-F", file, tree]);
  } finally {
    await rm(file, { force: true });
  }
}
