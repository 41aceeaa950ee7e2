import { limits } from "../../chat/limits.ts";
import type { Kind } from "../../chat/reasons.ts";
import type { PlanInput } from "../../continuity/planner.ts";
import { blocksAccount } from "../../providers/account-choice.ts";
import type { Failure, FailureKind } from "../../runtimes/failure.ts";
import { isUsageLimit } from "../../runtimes/failure.ts";

export interface RetrySettings {
  maxRetries: number;
  firstPauseMs: number;
}

interface FailedRequest {
  failure: Failure;
  /** How this request has failed before, and how long it has waited for that. */
  earlier: readonly FailureKind[];
  waitedMs: number;
  hasOtherAccount: boolean;
  /** The pause of a runtime that times its own retries. */
  scheduledMs?: number;
  /** A random number from 0 to 1. */
  chance: number;
}

/** Gives the pause before a failed request is sent again, or null if it is not. This holds on every runtime. */
export function decidePause(request: FailedRequest, { maxRetries, firstPauseMs }: RetrySettings): number | null {
  const { failure, earlier, waitedMs, hasOtherAccount, scheduledMs, chance } = request;
  const { kind, retryAfterMs: named = 0 } = failure;
  if (failure.isRepaired) return 0;
  // Each stall has cost minutes already.
  if (kind === "timeout") return earlier.includes(kind) ? null : 0;
  if (!isWorthRetrying(failure) || earlier.length >= maxRetries || named > limits.shortWaitMs) return null;
  const backoff = Math.min(firstPauseMs * 2 ** earlier.length, limits.longestRetryPauseMs);
  const pauseMs = scheduledMs ?? Math.round(Math.max(named, backoff) + backoff * limits.retryJitter * chance);
  // Another account has to be sent the whole history, which is worth it only once the wait has grown long.
  const mayMove = hasOtherAccount && blocksAccount(failure);
  return mayMove && waitedMs + pauseMs > limits.shortWaitMs ? null : pauseMs;
}

function isWorthRetrying(failure: Failure): boolean {
  if (failure.kind === "limit") return failure.retryAfterMs !== undefined || !isUsageLimit(failure);
  return failure.kind === "overload" || (failure.kind === "connection" && !/certificate/i.test(failure.detail));
}

type Retry =
  | { kind: "give_up" | "other_account" | "wait_for_limit" | "summarise" }
  | { kind: "again"; pauseMs: number }
  | { kind: "rewrite"; rejected: NonNullable<PlanInput["rejected"]> };

interface FailedAttempt {
  failure: Failure;
  /** What `decidePause` says of its last request. */
  pauseMs: number | null;
  planned: Kind;
  /** The attempt has shown output or called a tool, so another one would have to go on from the log. */
  isCommitted: boolean;
  /** A host has been handed the output, and cannot give it back. */
  isHosted: boolean;
  usesAccounts: boolean;
  waitsForLimits: boolean;
  wasSummarised: boolean;
}

/** Decides what follows a failed attempt. Only a wait for a limit, which the project has chosen, has no bound. */
export function decideRetry(attempt: FailedAttempt): Retry {
  const { failure, pauseMs, planned, isCommitted } = attempt;
  if (isCommitted && attempt.isHosted) return { kind: "give_up" };
  if (pauseMs !== null) return { kind: "again", pauseMs };
  if (attempt.usesAccounts && blocksAccount(failure)) return { kind: "other_account" };
  if (failure.kind === "limit" && attempt.waitsForLimits) return { kind: "wait_for_limit" };
  // The history was accepted earlier in this attempt, or there is none.
  if (isCommitted || planned === "bootstrap") return { kind: "give_up" };
  if (failure.kind === "rejected" && planned !== "flatten")
    return { kind: "rewrite", rejected: planned === "rebuild" ? "rebuild" : "resume" };
  return { kind: failure.kind === "too_long" && !attempt.wasSummarised ? "summarise" : "give_up" };
}
