import { setTimeout as delay } from "node:timers/promises";
import { limits } from "../../chat/limits.ts";
import type { Reason } from "../../chat/reasons.ts";
import type { TurnError } from "../../chat/turn.ts";
import type { PlanInput } from "../../continuity/planner.ts";
import type { AccountChoice } from "../../providers/account-choice.ts";
import { blocksAccount } from "../../providers/account-choice.ts";
import { errorOfBlock, errorOfFailure, loginInSandbox, lossOfAgent } from "../../providers/turn-errors.ts";
import type { Failure, FailureKind } from "../../runtimes/failure.ts";
import { failureOf } from "../../runtimes/failure.ts";
import type { Runtime } from "../../runtimes/runtime.ts";
import type { AccountBlock } from "../../store/account-blocks.ts";
import { changeTurn } from "../../store/log.ts";
import { isTransient } from "../../store/trouble.ts";
import { readTurnRow } from "../../store/turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import { sandboxOf } from "../../workspace/chat-context.ts";
import { requireFolder } from "../../workspace/folders.ts";
import { checkTrust } from "../../workspace/trust.ts";
import type { Attempt, TurnScope } from "./attempt.ts";
import { beginAttempt, keepAttempt, runAttempt, summarise, undoAttempt } from "./attempt.ts";
import type { AttemptTarget } from "./plan.ts";
import type { PrewarmedSession } from "./prewarm.ts";
import { decideRetry } from "./retry.ts";
import type { Ending } from "./turn-end.ts";
import { endWith, stoppedEnding } from "./turn-end.ts";

/** What the attempts of one turn have met so far. */
interface Setbacks {
  failures: FailureKind[];
  failedAccounts: Set<string>;
  rejected: PlanInput["rejected"];
  lastError?: TurnError;
}

/** Runs a queued turn to its end. */
export async function runTurn(scope: TurnScope): Promise<void> {
  const prewarmed = scope.slot.takePrewarmed();
  await endWith(
    scope,
    attemptUntilKept(scope, prewarmed).finally(() => prewarmed?.close()),
  );
}

/** Gives null if the turn is not this worker's to end: it was cancelled, or it stays queued over a shutdown. */
async function attemptUntilKept(scope: TurnScope, prewarmed: PrewarmedSession | null): Promise<Ending | null> {
  const { deps, run, slot } = scope;
  const setbacks: Setbacks = { failures: [], failedAccounts: new Set(), rejected: null };
  // Every wait leads back here, since the chat's settings may have changed meanwhile.
  while (!run.signal.aborted) {
    const { model, runtime } = deps.catalog.resolve(run.turn.model);
    const context = await run.readContext();
    // A crash can come between trashing a chat and cancelling its queue.
    if (context.chat.trashedAt) return stoppedEnding(run, null);
    await deps.coordinator.requireVisible(context, run.turn.id);
    await deps.hooks.beforeAttempt(context, run.forHooks(context.folder));
    if (run.signal.aborted) break;
    requireFolder(context.folder);
    const sandbox = sandboxOf(deps, context);

    const { untrusted, request } = await checkTrust(deps, context);
    // Only a person can decide on trust, so anyone else's turn goes on without the folder's setup.
    if (request && run.turn.origin === "user") {
      await prewarmed?.close();
      await slot.close("options_changed");
      // The turn stays queued meanwhile, so its prompt can be edited and outlasts a restart.
      await scope.wait(() => deps.approvals.request(run.lease, run.turn.id, request, run.signal));
      continue;
    }

    const choice = runtime.capabilities.accounts ? await chooseAccountFor(scope, context, runtime, setbacks) : null;
    if (choice?.kind === "blocked") {
      if (!waitsFor(choice.block, context)) return blockedEnding(choice.block, runtime, setbacks);
      await waitForAccount(scope, choice.block);
      setbacks.failedAccounts.clear();
      continue;
    }
    const account = choice?.account ?? null;
    if (sandbox && account?.configFolder) throw loginInSandbox(account.name);
    if (!(await slot.claimSeat(runtime, run.signal, prewarmed))) continue;

    const target = { model, runtime, account, context, untrusted };
    const attempt = await beginAttempt(scope, target, setbacks.rejected, prewarmed);
    if (!attempt && run.signal.aborted) break;
    if (!attempt) return null;
    const { outcome, closeCause } = await runAttempt(scope, attempt);
    if (outcome.status === "failed") {
      const ending = await recover(scope, attempt, outcome.failure, closeCause ?? "query_failed", setbacks);
      if (ending) return ending;
      continue;
    }

    await keepAttempt(attempt);
    if (outcome.status === "stopped") return stoppedEnding(run, closeCause);
    // The reply stands, even if the database is away just now.
    if (account) await deps.accounts.succeeded(account).catch((error) => isTransient(error) || Promise.reject(error));
    return { status: "done", reply: outcome.reply, closeCause };
  }
  return run.isShuttingDown && run.turn.status === "queued" ? null : stoppedEnding(run, null);
}

/** Does what `decideRetry` says after a failed attempt. Gives the turn's ending, or null if another attempt follows. */
async function recover(
  scope: TurnScope,
  attempt: Attempt,
  failure: Failure,
  closeCause: Reason,
  setbacks: Setbacks,
): Promise<Ending | null> {
  const { run, slot } = scope;
  const { target } = attempt;
  const wasCutOff = failure.kind === "process" && slot.agent?.isConfirmed;
  // The agent is closed first, since its last records may show that it had done something after all.
  await slot.close(run.isShuttingDown ? "session_shutdown" : closeCause);
  const retry = decideRetry({
    failure,
    planned: attempt.plan.kind,
    isCommitted: run.progress.isCommitted,
    usesAccounts: target.account !== null,
    earlier: setbacks.failures,
  });
  const error = await noteFailure(scope, target, failure, setbacks);
  const keep = (ending: Ending): Promise<Ending> => keepAttempt(attempt).then(() => ending);
  if (run.signal.aborted) return keep(stoppedEnding(run, closeCause));
  if (wasCutOff) return keep({ status: "interrupted", error: lossOfAgent(error), closeCause });
  if (retry.kind === "give_up") return keep({ status: "failed", error, closeCause });
  if (retry.kind === "other_account") {
    const choice = await chooseAccountFor(scope, target.context, target.runtime, setbacks);
    if (choice.kind === "blocked" && !waitsFor(choice.block, target.context))
      return keep(blockedEnding(choice.block, target.runtime, setbacks));
  }

  await undoAttempt(run, attempt, closeCause);
  if (retry.kind === "rewrite") setbacks.rejected = retry.rejected;
  if (retry.kind === "again") await delay(retry.pauseMs, null, { signal: run.signal }).catch(() => {});
  if (retry.kind !== "summarise") return null;
  try {
    return (await summarise(scope, target, "oldest", run.signal)) ? null : { status: "failed", error, closeCause };
  } catch (thrown) {
    if (run.signal.aborted) return null;
    return { status: "failed", error: await noteFailure(scope, target, failureOf(thrown), setbacks), closeCause };
  }
}

async function noteFailure(
  { deps }: TurnScope,
  { runtime, account }: AttemptTarget,
  failure: Failure,
  setbacks: Setbacks,
): Promise<TurnError> {
  setbacks.failures.push(failure.kind);
  setbacks.lastError = errorOfFailure(failure, runtime.id, account?.name ?? null);
  if (account && blocksAccount(failure)) {
    setbacks.failedAccounts.add(account.name);
    await deps.accounts.block(account, failure);
  }
  return setbacks.lastError;
}

function chooseAccountFor(
  { deps, slot: { agent } }: TurnScope,
  { chat }: ChatContext,
  runtime: Runtime,
  { failedAccounts }: Setbacks,
): Promise<AccountChoice> {
  const served = agent?.runtime.id === runtime.id && agent.recorder.wasServed ? agent.bound.account : null;
  return deps.accounts.choose(chat, runtime.id, failedAccounts, served);
}

/** A block with no end is never waited for. */
function waitsFor(block: AccountBlock | undefined, { project }: ChatContext): boolean {
  return project.waitForLimits && block?.until !== null;
}

async function waitForAccount({ deps, run, wait }: TurnScope, block: AccountBlock | undefined): Promise<void> {
  const waitingUntil = block?.until ?? new Date(Date.now() + limits.transientPauseMs).toISOString();
  const requeued = await run.write(async (transaction) => {
    await changeTurn(transaction, run.turn.id, { status: "queued", waitingUntil });
    return readTurnRow(transaction.db, run.turn.id);
  });
  run.update(requeued);
  await wait(() => deps.accounts.waitUntil(waitingUntil, run.signal));
}

function blockedEnding(block: AccountBlock | undefined, runtime: Runtime, { lastError }: Setbacks): Ending {
  const error = block ? errorOfBlock(block, runtime.id, lastError) : lastError;
  return { status: "failed", error, closeCause: "query_failed" };
}
