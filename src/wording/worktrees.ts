import type { Checkout, WorktreeSetup } from "../chat/worktree.ts";

const setupSentences: Record<WorktreeSetup["status"], string> = {
  pending: "The worktree's setup runs before the next turn.",
  running: "Setting up the worktree…",
  done: "The worktree is set up.",
  failed: "The worktree's setup failed.",
  stopped: "The worktree's setup was stopped.",
};

export function describeSetupState({ status, cause, notCopied }: WorktreeSetup): string {
  return [setupSentences[status], status !== "running" && cause, notCopied && "Some files were not copied."]
    .filter(Boolean)
    .join(" ");
}

export function detailsOfSetup({ notCopied, command, output }: WorktreeSetup): string {
  return [notCopied, command && `$ ${command}`, output].filter(Boolean).join("\n");
}

/** Gives "fix/login, 2 ahead of and 1 behind main". */
export function describeCheckout({ branch, baseBranch, ahead, behind }: Checkout): string {
  const counts = [ahead && `${ahead} ahead of`, behind && `${behind} behind`].filter(Boolean).join(" and ");
  const name = branch ?? "no branch";
  return ahead === null ? name : `${name}, ${counts || "level with"} ${baseBranch}`;
}
