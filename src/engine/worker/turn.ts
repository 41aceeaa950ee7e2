import { loginInSandbox } from "../../providers/turn-errors.ts";
import { isTransient } from "../../store/trouble.ts";
import { sandboxOf } from "../../workspace/chat-context.ts";
import { requireFolder } from "../../workspace/folders.ts";
import { checkTrust } from "../../workspace/trust.ts";
import type { TurnScope } from "./attempt.ts";
import { beginAttempt, keepAttempt, runAttempt } from "./attempt.ts";
import type { PrewarmedSession } from "./prewarm.ts";
import type { FailureHistory } from "./recovery.ts";
import { chooseAccountFor, leaveAttempt, noFailures, recover } from "./recovery.ts";
import type { Ending } from "./turn-end.ts";
import { endWith, stoppedEnding } from "./turn-end.ts";

/** Runs a queued turn to its end. */
export async function runTurn(scope: TurnScope): Promise<void> {
  const prewarmed = scope.slot.takePrewarmed();
  await endWith(
    scope,
    attemptUntilKept(scope, prewarmed).finally(() => prewarmed?.close()),
  );
}

/** Gives null if the turn is not this worker's to end: it was cancelled or put back, or stays queued over a shutdown. */
export async function attemptUntilKept(
  scope: TurnScope,
  prewarmed: PrewarmedSession | null,
  failures: FailureHistory = noFailures(),
): Promise<Ending | null> {
  const { deps, run, slot } = scope;
  // Every wait outside an attempt leads back here, since the chat's settings may have changed meanwhile.
  while (!run.signal.aborted) {
    const { model, runtime } = deps.catalog.resolve(run.turn.model);
    let context = await run.readContext();
    // A crash can come between trashing a chat and cancelling its queue.
    if (context.chat.trashedAt) return stoppedEnding(run, null);
    await deps.coordinator.requireVisible(context, run.turn.id);
    const hasWaited = await deps.hooks.beforeAttempt(context, run.forHooks(context.folder));
    if (hasWaited) context = await run.readContext();
    if (run.signal.aborted) break;
    requireFolder(context.folder);
    const sandbox = sandboxOf(deps, context);

    const { untrusted, request } = await checkTrust(deps, context);
    // Only a person can decide on trust, so anyone else's turn goes on without the folder's setup.
    if (request && run.turn.origin === "user") {
      await prewarmed?.close();
      await slot.close("options_changed");
      // The turn stays queued meanwhile, so its prompt can be edited and outlasts a restart.
      await waitToStart(scope, () => deps.approvals.request(run.lease, run.turn.id, request, run.signal));
      continue;
    }

    // A block may be cleared between the choice and the wait.
    const waitForAccount = deps.accounts.watchBlocks();
    const choice = await chooseAccountFor(scope, { context, model, runtime }, failures);
    if (choice.kind === "end") return choice.ending;
    if (choice.kind === "wait") {
      await run.requeue(choice.until);
      await waitToStart(scope, () => waitForAccount(choice.until, run.signal));
      failures.failedAccounts.clear();
      continue;
    }
    const { account } = choice;
    if (sandbox && account?.configFolder) throw loginInSandbox(account.name);
    const wasSeatAtHand = await slot.claimSeat(runtime, run, prewarmed);
    if (!wasSeatAtHand || run.signal.aborted) continue;

    run.isAttempting = true;
    const target = { model, runtime, account, context, untrusted };
    const attempt = await beginAttempt(scope, target, failures.rejected, prewarmed);
    if (!attempt && run.signal.aborted) break;
    if (!attempt) return null;
    const { outcome, closeCause } = await runAttempt(scope, attempt);
    if (outcome.status !== "done" && run.isPostponed) {
      await slot.close("session_shutdown");
      await leaveAttempt(run, attempt, "session_shutdown");
      break;
    }
    if (outcome.status === "failed") {
      const failed = { target, attempt, failure: outcome.failure, closeCause: closeCause ?? "query_failed" };
      const ending = await recover(scope, failed, failures);
      if (ending) return ending;
      continue;
    }

    await keepAttempt(attempt);
    if (outcome.status === "stopped") return stoppedEnding(run, closeCause);
    // The reply stands, even if the database is away just now.
    if (account)
      await deps.accounts.succeeded(account, model.id).catch((error) => isTransient(error) || Promise.reject(error));
    return { status: "done", reply: outcome.reply, closeCause };
  }
  if (run.isPostponed) await run.requeue(null);
  return run.turn.status === "queued" && run.signal.reason !== "user" ? null : stoppedEnding(run, null);
}

/** Other chats may take the chat's seat meanwhile. */
async function waitToStart({ run, slot }: TurnScope, until: () => Promise<unknown>): Promise<void> {
  slot.offerSeat();
  run.waitsFor = "start";
  if (slot.agent?.state.hasNewTurn) run.putBack();
  await run.stopUnlessDue();
  if (!run.signal.aborted) await until();
  run.waitsFor = null;
}
