import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import type { Feedback, NewPullRequest, PullRequest, PullRequestStatus } from "../../chat/merge.ts";
import { Problem } from "../../chat/problem.ts";
import { nameSome } from "../../wording/amounts.ts";
import { fromRaw } from "../git/raw-paths.ts";
import { baseOfBranch, type ChatBranch, draftText, headOfBranch, listCommits, listWork } from "../merge/chat-branch.ts";
import { endOfLog, feedbackPrompt } from "../merge/prompts.ts";
import { openGitHub } from "./gh.ts";
import { lastPushed, pushBranch, pushRemoteOf } from "./push.ts";
import { findPullRequest } from "./query.ts";

export async function readPullRequestStatus(branch: ChatBranch): Promise<PullRequestStatus> {
  const { uncommitted } = await listWork(branch);
  const draft = await draftPullRequest(branch, uncommitted);
  const commit = uncommitted.length > 0 ? null : await headOfBranch(branch);
  const status: PullRequestStatus = { remote: null, commit, isPushed: false, missing: null, draft, pullRequest: null };
  try {
    status.remote = await pushRemoteOf(branch);
    status.isPushed = commit !== null && commit === (await lastPushed(branch, status.remote));
    status.pullRequest = (await findPullRequest(await openGitHub(branch), branch.name))?.shown ?? null;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    status.missing = { detail: error.detail, remedy: error.remedy };
  }
  return status;
}

/** GitHub is asked first, so that nothing is committed or pushed for a pull request that cannot be opened. */
export async function openPullRequest(branch: ChatBranch, request: NewPullRequest): Promise<PullRequest> {
  const github = await openGitHub(branch);
  const base = await baseOfBranch(branch, request.base);
  const known = (await findPullRequest(github, branch.name))?.shown;
  const { uncommitted } = await listWork(branch);
  const isOpen = known?.state === "open" || known?.state === "draft";
  if (!isOpen && uncommitted.length === 0 && (await listCommits(branch, base)).length === 0) {
    throw new Problem("conflict", `${branch.name} has nothing that ${base.name} lacks.`, "Change a file first.");
  }
  const drafted = await draftPullRequest(branch, uncommitted, request.base);
  const { title = drafted.title, body = drafted.body, draft = false } = request;
  const { commit } = await pushBranch(branch, request.message ?? request.title);
  if (isOpen) return { ...known, commit };
  const input = { title, body, draft, base: base.name, head: `${github.headOwner}:${branch.name}` };
  const { number, html_url: url } = JSON.parse(await github.api(`repos/${github.owner}/${github.name}/pulls`, input));
  return { number, url, title, state: draft ? "draft" : "open", review: null, commit, checks: [], comments: 0 };
}

/** Gives the prompt that hands failed checks or comments to the agent. */
export async function feedbackOf(branch: ChatBranch, feedback: Feedback): Promise<string> {
  const github = await openGitHub(branch);
  const found = await findPullRequest(github, branch.name);
  if (!found) throw new Problem("conflict", `${branch.name} has no pull request.`, "Open one first.");
  const subject = `pull request #${found.shown.number}`;
  const none = (what: string): Problem =>
    new Problem("conflict", `The ${subject} has no ${what}.`, "Look at it again.");
  if (feedback.of === "comments") {
    if (found.comments.length === 0) throw none("open comments");
    return feedbackPrompt(`Address these comments on ${subject}, and say where you disagree.`, found.comments);
  }
  const { check } = feedback;
  const failures = found.failures.filter(({ id, name }) => check === undefined || [id, name].includes(check));
  if (failures.length === 0) throw none(check ? `failed check ${JSON.stringify(check)}` : "failed check");
  const quotes: string[] = [];
  for (const { name, summary, jobId } of failures) {
    // Logs expire, and the check's name is still worth sending.
    const log = jobId
      ? await github.api(`repos/${github.owner}/${github.name}/actions/jobs/${jobId}/logs`).catch(() => "")
      : "";
    const ending = log ? `The end of its log:\n${endOfLog(log)}` : "Its log is not available.";
    quotes.push([`Failed check: ${name}`, shorten(summary, limits.checkLogChars), ending].filter(Boolean).join("\n"));
  }
  return feedbackPrompt(`Find and fix the cause of what failed on ${subject}.`, quotes);
}

async function draftPullRequest(
  branch: ChatBranch,
  uncommitted: string[],
  named?: string,
): Promise<PullRequestStatus["draft"]> {
  const base = await baseOfBranch(branch, named).catch(() => null);
  const commits = base ? await listCommits(branch, base) : [];
  const pending = { subject: `Change ${nameSome(uncommitted.map(fromRaw))}`, body: "" };
  const { subject } = draftText(branch, uncommitted.length > 0 ? [] : commits);
  const { body } = draftText(branch, uncommitted.length > 0 ? [...commits, pending] : commits);
  const { keys } = branch.deps;
  return {
    title: shorten(keys.redact(subject), limits.pullRequestTitleChars),
    body: shorten(
      keys.redact(body || (uncommitted.length > 0 ? `${pending.subject}.` : "")),
      limits.pullRequestBodyChars,
    ),
  };
}
