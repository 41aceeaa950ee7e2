import { shorten } from "../../base/text.ts";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { Project } from "../../chat/project.ts";
import { readLivingChat } from "../../store/chats.ts";
import { readChatsInWorktree, readSetupState, updateWorktree } from "../../store/worktrees.ts";
import { nameSome } from "../../wording/amounts.ts";
import { readChatContext, sandboxOf } from "../../workspace/chat-context.ts";
import { workingFolderOf } from "../../workspace/folders.ts";
import { commitEnvironmentFor } from "../../workspace/trust.ts";
import { type ProjectDeps, requireIdle } from "../deps.ts";
import { commitFiles } from "../git/commit.ts";
import type { Git } from "../git/git.ts";
import { readProgress } from "../git/progress.ts";
import { fromRaw, readRecords } from "../git/raw-paths.ts";
import { fromRoot, type Repository, requireRepository } from "../git/repository.ts";
import { listUncommitted, readPosition } from "../git/status.ts";
import { baseOfWorktree, tipOf } from "../worktree/base.ts";
import { findInherited, withoutSlash } from "../worktree/inherited.ts";
import { refuseIfElsewhere, requireWorktree } from "../worktrees.ts";

/** A chat's worktree as a whole, even if its project is only a part of the repository. */
export interface ChatBranch {
  deps: ProjectDeps;
  chatId: string;
  project: Project;
  worktree: string;
  title: string | null;
  name: string;
  repository: Repository;
  /** This git runs what the project's trust allows, inside its sandbox. */
  git: Git;
  env: Environment;
}

export interface Base {
  name: string;
  tip: string;
}

export interface CommitText {
  subject: string;
  body: string;
}

/** The subject of the commit that tells a branch of its own squash ends with this. */
export const afterSquash = "after a squash";

export async function openChatBranch(deps: ProjectDeps, chatId: string): Promise<ChatBranch> {
  const { worktree, title } = await readLivingChat(deps.store.db, chatId);
  if (!worktree) {
    throw new Problem("conflict", "This chat has no worktree, and so no branch of its own.", "Give it one first.");
  }
  const context = await readChatContext(deps.store.db, chatId);
  await refuseIfElsewhere(deps, worktree);
  await requireWorktree(context);
  const { project } = context;
  const env = { ...deps.env, ...(await commitEnvironmentFor(deps, context)) };
  const repository = fromRoot(await requireRepository(worktree, env));
  const { refusal } = await readProgress(repository);
  if (refusal) throw new Problem("conflict", `In the chat's worktree: ${refusal.detail}`, refusal.remedy);
  // A short name would be `heads/x` where a tag is named x too.
  const ref = await repository.inert.lineOrNull(["symbolic-ref", "--quiet", "HEAD"]);
  if (!ref) throw new Problem("conflict", "The chat's worktree is on no branch.", "Run `git switch -c NAME` there.");
  const git = repository.git.within(sandboxOf(deps, { project, folder: repository.root }));
  return { deps, chatId, project, worktree, title, name: ref.replace("refs/heads/", ""), repository, git, env };
}

/** Runs a change of the branch or its base: one at a time in a project, and while no agent writes in the worktree. */
export async function changeBranch<Result>(
  deps: ProjectDeps,
  chatId: string,
  work: (branch: ChatBranch) => Promise<Result>,
): Promise<Result> {
  const { db } = deps.store;
  const { project, chat } = await readChatContext(db, chatId);
  return deps.coordinator.withLock(`merge ${workingFolderOf(project)}`, async () => {
    await requireIdle(deps, chatId);
    for (const id of await readChatsInWorktree(db, chat.worktree ?? "")) {
      if (id === chatId || !(await deps.control.isBusy(id))) continue;
      throw new Problem("conflict", "Another chat is at work in this worktree.", "Wait for it, or stop it.");
    }
    if ((await readSetupState(db, chat.worktree))?.status === "running") {
      throw new Problem("conflict", "The worktree is being set up.", "Wait for that, or stop it.");
    }
    return deps.control.betweenTurns(chatId, async () => work(await openChatBranch(deps, chatId)));
  });
}

/** A base that was renamed is followed. */
export async function baseOfBranch(branch: ChatBranch, named?: string): Promise<Base> {
  const { deps, worktree, project, repository } = branch;
  const { baseBranch } = await baseOfWorktree(deps, worktree, workingFolderOf(project));
  const tipOfBranch = async (name: string | null): Promise<string | null> =>
    name && tipOf(repository.inert, `refs/heads/${name}`);
  let name = named ?? baseBranch;
  let tip = await tipOfBranch(name);
  if (name && !tip && !named) {
    name = await presentName(repository.inert, name);
    tip = await tipOfBranch(name);
  }
  const refuse = (detail: string): Problem => {
    const remedy = "Choose another base branch.";
    return new Problem(named ? "invalid" : "conflict", detail, remedy, [{ path: "base", message: detail }]);
  };
  if (!name) throw refuse("The worktree came from no branch.");
  if (!tip) throw refuse(`The repository has no local branch ${JSON.stringify(name)}.`);
  if (name === branch.name) throw refuse(`The worktree is on ${name} itself.`);
  if (!named && name !== baseBranch) await saveBase(branch, name);
  return { name, tip };
}

export async function saveBase({ deps, worktree }: ChatBranch, baseBranch: string): Promise<void> {
  await deps.store.write(({ db }) => updateWorktree(db, worktree, { baseBranch }), { area: "worktrees" });
}

/** A branch takes its reflog along when it is renamed. */
async function presentName(git: Git, name: string): Promise<string> {
  const filter = ["--fixed-strings", `--grep-reflog=Branch: renamed refs/heads/${name} to `];
  const args = ["log", "--no-show-signature", "--walk-reflogs", "--branches", "--format=%gD", ...filter, "--"];
  return /^(?:refs\/heads\/)?(.+)@\{\d+\}$/m.exec((await git.lineOrNull(args)) ?? "")?.[1] ?? name;
}

export function headOfBranch({ repository }: ChatBranch): Promise<string> {
  return repository.inert.line(["rev-parse", "--verify", "HEAD"]);
}

/** Lists the raw paths that a checkout has not committed. A repository inside it ends with a slash. */
export async function listUncommittedPaths(git: Git): Promise<string[]> {
  const args = ["status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none"];
  const records = await readRecords(git.with({}, ["--no-optional-locks"]), args);
  return records.flatMap((record) => {
    const path = /^(?:\?|1(?: \S+){7}|u(?: \S+){9}) (.*)$/s.exec(record)?.[1];
    return path === undefined ? [] : /^1 .. S.(M.|.U)/.test(record) ? `${path}/` : path;
  });
}

/** Parts the worktree's uncommitted paths into the chat's own, and the user's that it began with. */
export async function listWork({ git, repository }: ChatBranch): Promise<{ uncommitted: string[]; leftOut: string[] }> {
  const paths = await listUncommittedPaths(git);
  const inherited = new Set(await findInherited(repository, paths));
  return { uncommitted: paths.filter((path) => !inherited.has(path)), leftOut: [...inherited].map(withoutSlash) };
}

/** Commits all of the chat's work that git does not ignore, through the user's hooks, and gives the files. */
export async function commitWork(branch: ChatBranch, message = draftMessage(branch, [])): Promise<string[]> {
  const { deps, project, worktree, env, repository } = branch;
  const work = await listWork(branch);
  const leftOut = new Set(work.leftOut);
  requireNoInnerWork(work.uncommitted);
  // Only the first list has a change that was staged and then undone, and only the second a touched file with a filter.
  const position = await readPosition(repository);
  const listed = work.uncommitted.length > 0 ? await listUncommitted(repository, position) : [];
  const isClean = listed.every(({ path }) => leftOut.has(path));
  if (isClean && !position.operation) return [];
  const sandbox = sandboxOf(deps, { project, folder: repository.root });
  await deps.coordinator.withLock(`commit ${worktree}`, () =>
    commitFiles(repository.root, env, { message }, sandbox, leftOut),
  );
  return work.uncommitted.map(fromRaw);
}

export function requireNoInnerWork(paths: string[]): void {
  const inner = paths.filter((path) => path.endsWith("/")).map(fromRaw);
  if (inner.length === 0) return;
  const detail = `The work in ${nameSome(inner)} would be left behind, since that is a repository of its own.`;
  throw new Problem("conflict", detail, "Commit it there as a submodule, ignore the folder, or remove its .git.");
}

export function mergeHeadOf({ repository }: ChatBranch): Promise<string | null> {
  return repository.inert.lineOrNull(["rev-parse", "--quiet", "--verify", "MERGE_HEAD"]);
}

/** Lists the branch's own commits since it left the base or was last squashed into it, the oldest first. */
export async function listCommits({ repository }: ChatBranch, base: Base): Promise<CommitText[]> {
  const args = ["log", "--no-show-signature", "--first-parent", "-z", "--format=%P%n%s%n%b", `${base.tip}..HEAD`, "--"];
  const commits: CommitText[] = [];
  for (const record of await readRecords(repository.inert, args)) {
    const [parents = "", subject = "", ...body] = fromRaw(record).split("\n");
    if (!parents.includes(" ")) commits.unshift({ subject, body: body.join("\n").trim() });
    else if (subject.endsWith(afterSquash)) break;
  }
  return commits;
}

export function draftText({ title, name }: ChatBranch, commits: CommitText[]): CommitText {
  const [only] = commits;
  if (only && commits.length === 1) return only;
  return { subject: title?.trim() || `Work on ${name}`, body: commits.map(({ subject }) => `- ${subject}`).join("\n") };
}

/** A title comes from a prompt, which may hold a key. */
export function draftMessage(branch: ChatBranch, commits: CommitText[]): string {
  const { subject, body } = draftText(branch, commits);
  return shorten(branch.deps.keys.redact(`${subject}\n\n${body}`.trim()), limits.commitMessageChars);
}
