import { limits } from "../../chat/limits.ts";
import type { Pushed } from "../../chat/merge.ts";
import { Problem } from "../../chat/problem.ts";
import { failureOf } from "../git/git.ts";
import { fromRaw } from "../git/raw-paths.ts";
import { type ChatBranch, commitWork, headOfBranch, listWork } from "../merge/chat-branch.ts";
import { tipOf } from "../worktree/base.ts";

/** A window that asks for a password would open on the server, where nobody looks. */
const askNobody = { GIT_ASKPASS: "", SSH_ASKPASS_REQUIRE: "never", GCM_INTERACTIVE: "never" };

export async function listRemotes({ repository }: ChatBranch): Promise<string[]> {
  return (await repository.inert.line(["remote"])).split("\n").filter(Boolean);
}

/** Chooses as `git push` does, and takes the only remote whatever its name. */
export async function pushRemoteOf(branch: ChatBranch): Promise<string> {
  const remotes = await listRemotes(branch);
  const keys = [`branch.${branch.name}.pushRemote`, "remote.pushDefault", `branch.${branch.name}.remote`];
  const chosen = await Promise.all(keys.map((key) => branch.repository.inert.lineOrNull(["config", "--get", key])));
  const remote = [...chosen, "origin", remotes.length === 1 && remotes[0]].find((it) => it && remotes.includes(it));
  if (remote) return remote;
  throw remotes.length === 0
    ? new Problem("conflict", "The repository has no remote.", "Add one with `git remote add origin URL`.")
    : new Problem("conflict", "No remote is named origin.", "Choose one with `git config remote.pushDefault NAME`.");
}

export function lastPushed({ repository, name }: ChatBranch, remote: string): Promise<string | null> {
  return tipOf(repository.inert, `refs/remotes/${remote}/${name}`);
}

export async function pushBranch(branch: ChatBranch, message?: string): Promise<Pushed> {
  const remote = await pushRemoteOf(branch);
  await requireLfsHook(branch);
  const committed = await commitWork(branch, message);
  const leftOut = (await listWork(branch)).leftOut.map(fromRaw);
  const pushed = { remote, branch: branch.name, commit: await headOfBranch(branch), committed, leftOut };
  // A sandbox hides the user's git login, so they may have had to push by themselves.
  if (branch.project.sandbox && (await lastPushed(branch, remote)) === pushed.commit) return pushed;
  // A full refspec overrides any configured one, which might force, and cannot begin with a plus sign.
  const ref = `refs/heads/${branch.name}`;
  const args = ["push", "--set-upstream", "--no-follow-tags", "--", remote, `${ref}:${ref}`];
  const result = await branch.git.with(askNobody).attempt(args, { timeoutMs: limits.longGitMs });
  if (result.code === 0) return pushed;
  if (/\[rejected\].*\((fetch first|non-fast-forward)\)/.test(result.complaint)) {
    const detail = `${remote} has commits on ${branch.name} that the worktree lacks, and a push is never forced.`;
    throw new Problem("conflict", detail, "Run `git pull --no-rebase` in the worktree, or ask the agent to.");
  }
  const failure = failureOf(args, result);
  if (!/could not read (Username|Password)|Authentication failed|Permission denied|Host key/.test(result.complaint)) {
    throw failure;
  }
  const remedy = branch.project.sandbox
    ? "The project's sandbox hides your git login. Push the branch from your own terminal."
    : "Give the server's user a git login that needs no prompt: `gh auth setup-git`, or a key in ssh-agent.";
  throw new Problem("conflict", failure.detail, remedy);
}

/** An untrusted folder's hooks are skipped, and it is the pre-push hook that uploads what Git LFS holds. */
async function requireLfsHook({ project, repository }: ChatBranch): Promise<void> {
  const args = ["grep", "--quiet", "--fixed-strings", "filter=lfs", "--", "*.gitattributes"];
  if (project.trusted || (await repository.inert.lineOrNull(args)) === null) return;
  const detail = "The folder is not trusted, so a push would leave out its files in Git LFS.";
  throw new Problem("conflict", detail, "Trust the project, or push from your own terminal.");
}
