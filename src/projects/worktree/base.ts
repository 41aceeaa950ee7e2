import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { Project } from "../../chat/project.ts";
import type { BaseBranches, Checkout } from "../../chat/worktree.ts";
import { insertWorktree, readWorktreeBase } from "../../store/worktrees.ts";
import { requireFolder, workingFolderOf } from "../../workspace/folders.ts";
import type { ProjectDeps } from "../deps.ts";
import type { Git } from "../git/git.ts";
import { branchOf, findRepository, headOf, type Repository, requireRepository } from "../git/repository.ts";

/** The local branch that a worktree came from, and the commit of it at which the worktree began. */
export type WorktreeBase = Pick<Checkout, "baseBranch" | "baseCommit">;

/** Returns where a chat's worktree came from. For one of an earlier release, it asks git once and keeps the answer. */
export async function baseOfWorktree(
  { store, env }: Pick<ProjectDeps, "store" | "env">,
  worktree: string,
  projectFolder: string,
): Promise<WorktreeBase> {
  const known = await readWorktreeBase(store.db, worktree);
  if (known) return known;
  const base = await inferBase(await requireRepository(worktree, env), await findRepository(projectFolder, env));
  await store.write(({ db }) => insertWorktree(db, { folder: worktree, ...base }), { area: "worktrees" });
  return base;
}

/** Such a worktree began on whichever branch the project's checkout had at the time, which that one's reflog tells. */
async function inferBase(worktree: Repository, project: Repository | null): Promise<WorktreeBase> {
  const { inert } = worktree;
  const madeAt = (await readReflog(inert)).at(-1)?.time ?? Number.POSITIVE_INFINITY;
  const since = project ? (await readReflog(project.inert)).filter(({ time }) => time > madeAt) : [];
  const left = since.flatMap(({ subject }) => /^checkout: moving from (\S+) to /.exec(subject)?.[1] ?? []).at(-1);
  const own = await branchOf(worktree);
  for (const baseBranch of [left, project && (await branchOf(project))]) {
    if (!baseBranch || baseBranch === own || !(await tipOf(inert, `refs/heads/${baseBranch}`))) continue;
    return { baseBranch, baseCommit: await inert.lineOrNull(["merge-base", `refs/heads/${baseBranch}`, "HEAD"]) };
  }
  return { baseBranch: null, baseCommit: await headOf(worktree) };
}

/** The newest entry comes first. */
async function readReflog(git: Git): Promise<{ time: number; subject: string }[]> {
  const log = (await git.lineOrNull(["reflog", "show", "--date=unix", "--format=%gd %gs", "HEAD", "--"])) ?? "";
  return [...log.matchAll(/^HEAD@\{(\d+)\} ?(.*)$/gm)].map(([, time, subject = ""]) => ({
    time: Number(time),
    subject,
  }));
}

/** Returns null unless a ref has exactly this name. */
export function tipOf(git: Git, ref: string): Promise<string | null> {
  return git.lineOrNull(["show-ref", "--verify", "--hash", ref]);
}

/**
 * Finds the branch that the user named, or else the one that is checked out. A remote's branch gets a local one, as with
 * `git switch`, since only that can be merged into.
 */
export async function findBase(repository: Repository, name: string | null): Promise<WorktreeBase> {
  const { inert } = repository;
  if (name === null) return { baseBranch: await branchOf(repository), baseCommit: await headOf(repository) };
  const local = await tipOf(inert, `refs/heads/${name}`);
  if (local) return { baseBranch: name, baseCommit: local };
  const baseCommit = await tipOf(inert, `refs/remotes/${name}`);
  const ofRemote = baseCommit ? name : (await listRefs(inert, "remotes")).find((each) => withoutRemote(each) === name);
  if (!ofRemote || withoutRemote(ofRemote) === "HEAD") {
    throw new Problem(
      "invalid",
      `The repository has no branch ${JSON.stringify(name)}.`,
      "Choose another base branch.",
    );
  }
  const [baseBranch, ref] = [withoutRemote(ofRemote), `refs/remotes/${ofRemote}`];
  if (!(await tipOf(inert, `refs/heads/${baseBranch}`))) await inert.run(["branch", "--", baseBranch, ref]);
  return { baseBranch, baseCommit: await tipOf(inert, ref) };
}

export async function listBaseBranches({ env }: ProjectDeps, project: Project): Promise<BaseBranches> {
  const folder = workingFolderOf(project);
  requireFolder(folder);
  const repository = await findRepository(folder, env);
  if (!repository) return { default: null, items: [], local: [] };
  const { inert } = repository;
  const [local, remote, current] = await Promise.all([
    listRefs(inert, "heads"),
    listRefs(inert, "remotes"),
    branchOf(repository),
  ]);
  const items = [...local, ...remote.filter((name) => withoutRemote(name) !== "HEAD")];
  const most = limits.listedBranches;
  return { default: project.worktreeBase ?? current, items: items.slice(0, most), local: local.slice(0, most) };
}

async function listRefs(git: Git, kind: "heads" | "remotes"): Promise<string[]> {
  const names = await git.line([
    "for-each-ref",
    "--sort=-committerdate",
    "--format=%(refname:lstrip=2)",
    `refs/${kind}`,
  ]);
  return names.split("\n").filter(Boolean);
}

function withoutRemote(name: string): string {
  return name.slice(name.indexOf("/") + 1);
}
