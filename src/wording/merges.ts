import type { Merged, MergePreview, PullRequest, Pushed } from "../chat/merge.ts";
import { nameSome, plural } from "./amounts.ts";

export function describeMergePreview({ state, base, commits, uncommitted, leftOut, conflicts }: MergePreview): string {
  if (state === "empty") return `There is nothing to merge into ${base} yet.`;
  if (state === "merged") return `All of this work is in ${base}.`;
  if (state === "conflict") return `This work conflicts with ${base} in ${nameSome(conflicts)}.`;
  const parts = [
    commits.length > 0 && plural(commits.length, "commit"),
    uncommitted.length > 0 && plural(uncommitted.length, "uncommitted file"),
  ];
  return `${parts.filter(Boolean).join(" and ") || "This work"} can be merged into ${base}.${describeLeftOut(leftOut)}`;
}

export function describeMerged({ outcome, from, into, commit, committed, leftOut }: Merged): string {
  if (outcome === "up_to_date") return `${into} already has all of ${from}.`;
  const verb = outcome === "squash" ? "Squashed" : "Merged";
  return `${describeCommitted(committed)}${verb} ${from} into ${into}, which is now at ${commit.slice(0, 8)}.${describeLeftOut(leftOut)}`;
}

export function describePushed({ remote, branch, committed, leftOut }: Pushed): string {
  return `${describeCommitted(committed)}Pushed ${branch} to ${remote}.${describeLeftOut(leftOut)}`;
}

export function describePullRequestState({ state, review }: PullRequest): string {
  return review && state === "open" ? `${state}, ${review.replace("_", " ")}` : state;
}

function describeLeftOut(paths: string[]): string {
  return paths.length > 0 ? ` Your own uncommitted work in ${nameSome(paths)} is left out.` : "";
}

function describeCommitted(paths: string[]): string {
  return paths.length > 0 ? `Committed ${nameSome(paths)}. ` : "";
}
