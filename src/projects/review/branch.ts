import type { BranchChanges } from "../../chat/changes.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { requireFolder, workingFolderOf } from "../../workspace/folders.ts";
import type { ProjectDeps } from "../deps.ts";
import type { DiffPart } from "../git/diff.ts";
import { baseOf, branchOf, type Repository, requireRepository } from "../git/repository.ts";
import { readChanges, readPosition } from "../git/status.ts";
import { baseOfWorktree, tipOf } from "../worktree/base.ts";

/** The commit at which a branch left its base, and that base's name. */
interface Fork {
  name: string | null;
  commit: string;
}

/** Returns all that a merge would bring once the rest is committed, and nothing that the base has gained since. */
export async function changesOfBranch(deps: ProjectDeps, chatId: string, part?: DiffPart): Promise<BranchChanges> {
  const { folder } = await readChatContext(deps.store.db, chatId);
  requireFolder(folder);
  const repository = await requireRepository(folder, deps.env);
  const [position, fork] = await Promise.all([readPosition(repository), findFork(deps, chatId, repository)]);
  const changes = await readChanges(repository, { ...position, base: fork.commit }, part);
  return { branch: position.branch, base: fork.name, ...changes };
}

/** A worktree knows its base. Any other branch is compared with the default branch, and that one with its upstream. */
export async function findFork(deps: ProjectDeps, chatId: string, repository: Repository): Promise<Fork> {
  const { inert } = repository;
  const { chat, project } = await readChatContext(deps.store.db, chatId);
  const known = chat.worktree ? await baseOfWorktree(deps, chat.worktree, workingFolderOf(project)) : null;
  const refs = known ? (known.baseBranch ? [`refs/heads/${known.baseBranch}`] : []) : await usualBases(repository);
  for (const ref of refs) {
    const commit = (await tipOf(inert, ref)) && (await inert.lineOrNull(["merge-base", ref, "HEAD"]));
    if (commit) return { name: ref.replace(/^refs\/\w+\//, ""), commit };
  }
  return { name: null, commit: known?.baseCommit ?? (await baseOf(repository)) };
}

async function usualBases(repository: Repository): Promise<string[]> {
  const { inert } = repository;
  const [own, ofOrigin, upstream] = await Promise.all([
    branchOf(repository),
    inert.lineOrNull(["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"]),
    inert.lineOrNull(["rev-parse", "--symbolic-full-name", "@{upstream}"]),
  ]);
  const defaults = ofOrigin ? [ofOrigin.replace("refs/remotes/origin/", "")] : ["main", "master"];
  const local = defaults.includes(own ?? "") ? [] : defaults.map((name) => `refs/heads/${name}`);
  return [ofOrigin, ...local, upstream].filter((ref) => ref !== null);
}
