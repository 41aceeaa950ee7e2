import type { Chat } from "../../chat/chat.ts";
import {
  BaseChoice,
  Feedback,
  type Merged,
  type MergePreview,
  NewMerge,
  NewPullRequest,
  NewPush,
  type PullRequest,
  type PullRequestStatus,
  type Pushed,
} from "../../chat/merge.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { Turn } from "../../chat/turn.ts";
import type { Engine } from "../../engine/index.ts";
import { readLivingChat } from "../../store/chats.ts";
import type { ProjectDeps } from "../deps.ts";
import { feedbackOf, openPullRequest, readPullRequestStatus } from "../pull-request/pull-request.ts";
import { pushBranch } from "../pull-request/push.ts";
import type { BranchTracker } from "../worktree/branch-tracker.ts";
import { leaveWorktree } from "../worktrees.ts";
import { type ChatBranch, changeBranch, openChatBranch } from "./chat-branch.ts";
import { mergeIntoBase, previewMerge, updateFromBase } from "./merge.ts";
import { conflictPrompt } from "./prompts.ts";

/** What becomes of the work in a chat's worktree. Each `id` is a chat's. */
export interface Merges {
  preview(id: string, choice?: BaseChoice): Promise<MergePreview>;
  /** Commits what is not committed, and merges the branch into its base. */
  merge(id: string, merge?: NewMerge): Promise<Merged>;
  /** Merges the base into the branch. */
  update(id: string, choice?: BaseChoice): Promise<Merged>;
  /** Asks the agent to resolve the conflicts with the base. */
  resolve(id: string, choice?: BaseChoice): Promise<Turn>;
  push(id: string, push?: NewPush): Promise<Pushed>;
  pullRequest(id: string): Promise<PullRequestStatus>;
  /** Pushes, and opens a pull request unless one is open. */
  openPullRequest(id: string, request?: NewPullRequest): Promise<PullRequest>;
  /** Sends the pull request's failed checks or its comments to the agent. */
  sendFeedback(id: string, feedback: Feedback): Promise<Turn>;
  /** Archives a chat whose work is merged, and removes its worktree. */
  finish(id: string): Promise<Chat>;
}

export function openMerges(deps: ProjectDeps & { engine: Engine }, tracker: BranchTracker): Merges {
  const { engine } = deps;
  const change = <Result>(id: string, work: (branch: ChatBranch) => Promise<Result>): Promise<Result> =>
    changeBranch(deps, id, work).finally(() => tracker.refresh());

  async function preview(id: string, choice: BaseChoice = {}): Promise<MergePreview> {
    const { base } = parse(BaseChoice, choice);
    return previewMerge(await openChatBranch(deps, id), base);
  }

  async function resolve(id: string, choice?: BaseChoice): Promise<Turn> {
    const found = await preview(id, choice);
    if (found.state === "conflict") return engine.send(id, { text: conflictPrompt(found) });
    throw new Problem("conflict", `${found.branch} has no conflict with ${found.base}.`, "Merge it as it is.");
  }

  async function sendFeedback(id: string, input: Feedback): Promise<Turn> {
    const feedback = parse(Feedback, input);
    return engine.send(id, { text: await feedbackOf(await openChatBranch(deps, id), feedback) });
  }

  async function finish(id: string): Promise<Chat> {
    if ((await readLivingChat(deps.store.db, id)).worktree) {
      const branch = await openChatBranch(deps, id);
      await requireMerged(branch);
      // The removal runs no filter, and would take a touched file that has one for changed.
      await branch.git.attempt(["update-index", "-q", "--refresh"]);
    }
    const { keptFolders } = await leaveWorktree(deps, id);
    return { ...(await engine.chats.change(id, { archived: true })), keptFolders };
  }

  return {
    preview,
    resolve,
    sendFeedback,
    finish,
    merge: async (id, input = {}) => change(id, (branch) => mergeIntoBase(branch, parse(NewMerge, input))),
    update: async (id, input = {}) => change(id, (branch) => updateFromBase(branch, parse(BaseChoice, input).base)),
    push: async (id, input = {}) => change(id, (branch) => pushBranch(branch, parse(NewPush, input).message)),
    pullRequest: async (id) => readPullRequestStatus(await openChatBranch(deps, id)),
    openPullRequest: async (id, input = {}) =>
      change(id, (branch) => openPullRequest(branch, parse(NewPullRequest, input))),
  };
}

/** The local base knows nothing of a pull request that was merged on GitHub. */
async function requireMerged(branch: ChatBranch): Promise<void> {
  // The base may be gone, and the pull request can still tell.
  const preview = await previewMerge(branch).catch(() => null);
  if (preview?.state === "merged" || preview?.state === "empty") return;
  const { pullRequest, commit } = await readPullRequestStatus(branch);
  if (pullRequest?.state === "merged" && pullRequest.commit === commit) return;
  const remedy = "Merge it first. To give it up, leave the worktree and archive the chat.";
  throw new Problem("conflict", `${branch.name} has work that is not in ${preview?.base ?? "its base"}.`, remedy);
}
