import { GitBranch } from "lucide-react";
import type { ReactNode } from "react";
import type { Checkout } from "../../src/chat/worktree.ts";
import { describeCheckout } from "../../src/wording/worktrees.ts";

export function BranchLine({ checkout }: { checkout: Checkout }): ReactNode {
  const { branch, ahead, behind } = checkout;
  const sentence = describeCheckout(checkout);
  return (
    <span role="img" aria-label={sentence} title={sentence} className="flex items-center gap-1 text-xs text-muted">
      <GitBranch className="size-3" />
      <span className="truncate">{branch ?? "no branch"}</span>
      {Boolean(ahead) && <span className="shrink-0 tabular-nums">↑{ahead}</span>}
      {Boolean(behind) && <span className="shrink-0 tabular-nums">↓{behind}</span>}
    </span>
  );
}
