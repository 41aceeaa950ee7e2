import { limits } from "../../chat/limits.ts";
import type { Kind } from "../../chat/reasons.ts";
import type { PlanInput } from "../../continuity/planner.ts";
import { blocksAccount } from "../../providers/account-choice.ts";
import type { Failure, FailureKind } from "../../runtimes/failure.ts";

type Retry =
  | { kind: "give_up" }
  | { kind: "again"; pauseMs: number }
  | { kind: "other_account" }
  | { kind: "rewrite"; rejected: NonNullable<PlanInput["rejected"]> }
  | { kind: "summarise" };

interface FailedAttempt {
  failure: Failure;
  planned: Kind;
  /** Output was shown or a tool was called. */
  isCommitted: boolean;
  usesAccounts: boolean;
  /** How the turn's earlier attempts failed. */
  earlier: readonly FailureKind[];
}

/** Decides what follows a failed attempt. Every path that tries again is bounded. */
export function decideRetry({ failure, planned, isCommitted, usesAccounts, earlier }: FailedAttempt): Retry {
  if (isCommitted) return { kind: "give_up" };
  const repeats = earlier.filter((kind) => kind === failure.kind).length;
  switch (failure.kind) {
    case "timeout":
      return repeats === 0 ? { kind: "again", pauseMs: 0 } : { kind: "give_up" };
    case "overload":
    case "connection":
      if (repeats + 1 >= limits.transientTries) return { kind: "give_up" };
      return { kind: "again", pauseMs: limits.transientPauseMs * 2 ** repeats };
    case "rejected":
      if (planned === "bootstrap" || planned === "flatten") return { kind: "give_up" };
      return { kind: "rewrite", rejected: planned === "rebuild" ? "rebuild" : "resume" };
    case "too_long":
      return repeats === 0 && planned !== "bootstrap" ? { kind: "summarise" } : { kind: "give_up" };
    default:
      return usesAccounts && blocksAccount(failure) ? { kind: "other_account" } : { kind: "give_up" };
  }
}
