import { limits } from "../../chat/limits.ts";
import type { Reason } from "../../chat/reasons.ts";
import type { TurnError } from "../../chat/turn.ts";
import type { PlanInput } from "../../continuity/planner.ts";
import { blockMsOf, blocksAccount } from "../../providers/account-choice.ts";
import { errorOfBlock, errorOfFailure, lossOfAgent, withContinuation } from "../../providers/turn-errors.ts";
import type { Failure } from "../../runtimes/failure.ts";
import { failureOf } from "../../runtimes/failure.ts";
import type { Account } from "../../runtimes/runtime.ts";
import type { Attempt, TurnScope } from "./attempt.ts";
import { keepAttempt, summarise, undoAttempt } from "./attempt.ts";
import type { AttemptTarget } from "./plan.ts";
import { decideRetry } from "./retry.ts";
import type { Run } from "./run.ts";
import type { Ending } from "./turn-end.ts";
import { stoppedEnding } from "./turn-end.ts";

/** What the attempts of one turn have met so far. */
export interface FailureHistory {
  failedAccounts: Set<string>;
  rejected: PlanInput["rejected"];
  wasSummarised: boolean;
  lastError?: TurnError;
}

export function noFailures(): FailureHistory {
  return { failedAccounts: new Set(), rejected: null, wasSummarised: false };
}

interface Failed {
  target: AttemptTarget;
  /** This is null where there is nothing to undo: the agent had started the turn, or a summary has failed. */
  attempt: Attempt | null;
  failure: Failure;
  closeCause: Reason;
}

/** Does what `decideRetry` says after a failure. Gives the turn's ending, or null if another attempt follows. */
export async function recover(scope: TurnScope, failed: Failed, failures: FailureHistory): Promise<Ending | null> {
  const { deps, run, slot } = scope;
  const { target, attempt, failure, closeCause } = failed;
  const { account, model, context } = target;
  const wasCutOff = failure.kind === "process" && slot.agent?.isConfirmed;
  // The agent is closed first, since its last records may show that it had done something after all.
  await slot.close(run.isShuttingDown ? "session_shutdown" : closeCause);
  const isHosted = run.turn.origin === "host";
  const retry = decideRetry({
    failure,
    pauseMs: await run.backoff.pauseAfter(failure),
    planned: attempt?.plan.kind ?? "delta",
    isCommitted: run.progress.isCommitted,
    isHosted,
    usesAccounts: account !== null,
    waitsForLimits: context.project.waitForLimits,
    wasSummarised: failures.wasSummarised,
  });
  const resetsAt = new Date(Date.now() + blockMsOf(failure)).toISOString();
  const plain = errorOfFailure(failure, target.runtime.id, account?.name ?? null);
  const error = isHosted ? plain : withContinuation(plain, failure.kind, resetsAt);
  failures.lastError = error;
  const end = async (ending: Ending): Promise<Ending> => {
    // A model cannot be asked to go on from half a reply.
    if (ending.error?.canContinue) await run.discardReply();
    if (attempt) await keepAttempt(attempt);
    return ending;
  };
  if (run.signal.aborted) return end(stoppedEnding(run, closeCause));
  if (wasCutOff) return end({ status: "interrupted", error: lossOfAgent(error), closeCause });
  if (account && blocksAccount(failure) && retry.kind !== "again") {
    failures.failedAccounts.add(account.name);
    await deps.accounts.block(account, model.id, failure);
  }
  if (retry.kind === "give_up") return end({ status: "failed", error, closeCause });
  const choice = retry.kind === "other_account" ? await chooseAccountFor(scope, target, failures) : null;
  if (choice?.kind === "end") return end(choice.ending);

  await leaveAttempt(run, attempt, closeCause);
  if (retry.kind === "again") await run.backoff.wait(failure, retry.pauseMs);
  else run.backoff.reset();
  if (retry.kind === "wait_for_limit") await run.requeue(resetsAt);
  if (retry.kind === "rewrite") failures.rejected = retry.rejected;
  if (retry.kind !== "summarise") return null;
  try {
    failures.wasSummarised = await summarise(scope, target, "oldest", run.signal);
    return failures.wasSummarised ? null : { status: "failed", error, closeCause };
  } catch (thrown) {
    const failure = failureOf(thrown);
    if (run.signal.aborted) return null;
    if (blocksAccount(failure)) return recover(scope, { ...failed, attempt: null, failure }, failures);
    return { status: "failed", error: errorOfFailure(failure, target.runtime.id, account?.name ?? null), closeCause };
  }
}

/** Clears the way for another attempt, which goes on from this one's output if it had any. */
export async function leaveAttempt(run: Run, attempt: Attempt | null, closeCause: Reason): Promise<void> {
  const { isCommitted } = run.progress;
  if (isCommitted) await run.keepOutput();
  if (attempt) await (isCommitted ? keepAttempt(attempt) : undoAttempt(run, attempt, closeCause));
}

type Choice =
  { kind: "use"; account: Account | null } | { kind: "wait"; until: string } | { kind: "end"; ending: Ending };

/** Chooses the next attempt's account, unless a limit stands in its way. */
export async function chooseAccountFor(
  { deps, run, slot: { agent } }: TurnScope,
  { context, model, runtime }: Pick<AttemptTarget, "context" | "model" | "runtime">,
  { failedAccounts, lastError }: FailureHistory,
): Promise<Choice> {
  const { waitingUntil, origin } = run.turn;
  // With no account there is no block, and the turn's own row says when its limit ends.
  if (!runtime.capabilities.accounts) {
    const isLimited = waitingUntil !== null && Date.parse(waitingUntil) > Date.now();
    return isLimited ? { kind: "wait", until: waitingUntil } : { kind: "use", account: null };
  }
  const served = agent?.runtime.id === runtime.id && agent.recorder.wasServed ? agent.bound.account : null;
  const choice = await deps.accounts.choose(context.chat, model, failedAccounts, served);
  if (choice.kind === "use") return choice;
  const { block } = choice;
  const end = (error?: TurnError): Choice => ({
    kind: "end",
    ending: { status: "failed", error, closeCause: "query_failed" },
  });
  if (block?.kind === "overload") return end(lastError);
  // A block with no end is never waited for.
  if ((context.project.waitForLimits || waitingUntil !== null) && block?.until !== null) {
    const soon = new Date(Date.now() + limits.firstRetryPauseMs).toISOString();
    return { kind: "wait", until: block?.until ?? soon };
  }
  if (!block) return end(lastError);
  const error = errorOfBlock(block, runtime.id, lastError);
  return end(origin === "host" ? error : withContinuation(error, block.kind, block.until));
}
