import { setTimeout as delay } from "node:timers/promises";
import type { ApprovalRequest } from "../chat/approval.ts";
import { limits } from "../chat/limits.ts";
import type { Reason } from "../chat/reasons.ts";
import type { TurnError } from "../chat/turn.ts";
import type { PlanInput } from "../continuity/planner.ts";
import { type Failure, type FailureKind, failureOf } from "../runtimes/failure.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import type { AccountBlock } from "../store/account-blocks.ts";
import { readBindings } from "../store/bindings.ts";
import { isTransient } from "../store/trouble.ts";
import { readTurnRow } from "../store/turns.ts";
import { type AccountChoice, blocksAccount } from "./account-choice.ts";
import { type Attempt, beginAttempt, discardAttempt, keepAttempt, type Venue } from "./attempt.ts";
import { driveAttempt } from "./drive.ts";
import { requireFolder } from "./folders.ts";
import { contextOfTurn } from "./hooks.ts";
import { changeTurn } from "./log.ts";
import { decideRetry } from "./retry.ts";
import type { Run } from "./run.ts";
import { type ChatContext, sandboxOf } from "./setting.ts";
import type { Standby } from "./standby.ts";
import { summarise } from "./summarise.ts";
import { checkTrust } from "./trust.ts";
import { type Ending, stoppedEnding } from "./turn-end.ts";
import { errorOfBlock, errorOfFailure, loginInSandbox, lossOfAgent } from "./turn-errors.ts";
import { readStartContext } from "./turn-terms.ts";

/** Tries a prompted turn until an attempt is kept. */
export class TurnRun {
  private readonly failures: FailureKind[] = [];
  private readonly triedAccounts = new Set<string>();
  private rejected: PlanInput["rejected"] = null;
  private lastError: TurnError | undefined;
  private readonly standby: Standby | null;

  constructor(private readonly run: Run) {
    this.standby = run.slot.takeStandby();
    if (!run.slot.agent) run.slot.isAtLarge = false;
  }

  /** Null if the turn is not this worker's to end: it was cancelled, or it stays queued over a shutdown. */
  tryUntilKept(): Promise<Ending | null> {
    return this.tryAttempts().finally(() => this.standby?.closeAgent());
  }

  private async tryAttempts(): Promise<Ending | null> {
    const { run } = this;
    const { store, catalog, accounts } = run.services;
    const { model, runtime } = catalog.resolve(run.turn.model);
    while (!run.signal.aborted) {
      const ofChat = await readStartContext(store.db, run.turn);
      const context = contextOfTurn(run.services.hooks, ofChat, run.turn);
      run.slot.isAtLarge ||= !context.project.sandbox;
      // A crash can come between trashing a chat and cancelling its queue.
      if (context.chat.trashedAt) return stoppedEnding(run, null);
      for (const hook of run.services.hooks) await hook.beforeAttempt?.(context, run.forHooks(context.folder));
      if (run.signal.aborted) break;
      requireFolder(context.folder);
      const sandbox = sandboxOf(run.services, context);
      run.slot.trustedProjectId = context.project.trusted ? context.project.id : null;
      const { untrusted, request } = await checkTrust(run.services, context);
      // Only a person can answer. Anyone else's turn goes on without the folder's setup.
      if (request && run.turn.origin === "user") {
        await this.askForTrust(request);
        continue;
      }
      const choice = runtime.capabilities.accounts ? await this.chooseAccount(context, runtime) : null;
      if (choice?.kind === "blocked") {
        if (!waitsFor(choice.block, context)) return this.blocked(choice.block, runtime);
        await this.waitFor(choice.block);
        continue;
      }
      if (sandbox && choice?.account.configFolder) throw loginInSandbox(choice.account.name);
      if (!(await run.slot.claim(runtime, run.signal, this.standby))) continue;

      const venue = { model, runtime, account: choice?.account ?? null, context, untrusted };
      const attempt = await beginAttempt(run, venue, this.rejected, this.standby);
      if (!attempt && run.signal.aborted) break;
      if (!attempt) return null;
      const { outcome, closeCause } = await driveAttempt(run, attempt);
      if (outcome.status === "failed") {
        const ending = await this.afterFailure(attempt, outcome.failure, closeCause ?? "query_failed");
        if (ending) return ending;
        continue;
      }
      await keepAttempt(attempt);
      if (outcome.status === "stopped") return stoppedEnding(run, closeCause);
      // The reply stands, even if the database is away just now.
      if (venue.account)
        await accounts.succeeded(venue.account).catch((error) => isTransient(error) || Promise.reject(error));
      return { status: "done", reply: outcome.reply, closeCause };
    }
    return run.isShuttingDown && run.turn.status === "queued" ? null : stoppedEnding(run, null);
  }

  /** The turn stays queued meanwhile, so its prompt can be edited and outlasts a restart. */
  private async askForTrust(request: ApprovalRequest): Promise<void> {
    const { run } = this;
    await this.standby?.closeAgent();
    await run.slot.closeAgent("options_changed");
    run.slot.release();
    run.isWaiting = true;
    await run.services.approvals.ask(run.lease, run.turn.id, request, run.signal);
    run.isWaiting = false;
  }

  private async chooseAccount({ chat }: ChatContext, runtime: Runtime): Promise<AccountChoice> {
    const { store, accounts } = this.run.services;
    const { agent } = this.run.slot;
    const isWarm = agent?.runtime === runtime && agent.wasServed;
    const bound = (isWarm ? agent.bound : (await readBindings(store.db, chat.id)).get(runtime.id))?.account ?? null;
    return accounts.choose({ chatId: chat.id, pinned: chat.account, bound, tried: this.triedAccounts });
  }

  private blocked(block: AccountBlock | undefined, runtime: Runtime): Ending {
    const error = block ? errorOfBlock(block, runtime.id, this.lastError) : this.lastError;
    return { status: "failed", error, closeCause: "query_failed" };
  }

  private async waitFor(block: AccountBlock | undefined): Promise<void> {
    const { run } = this;
    const waitingUntil = block?.until ?? new Date(Date.now() + limits.transientPauseMs).toISOString();
    run.turn = await run.write(async (transaction) => {
      await changeTurn(transaction, run.turn.id, { status: "queued", waitingUntil });
      return readTurnRow(transaction.db, run.turn.id);
    });
    run.slot.release();
    run.isWaiting = true;
    await run.services.accounts.waitUntil(waitingUntil, run.signal);
    run.isWaiting = false;
    this.triedAccounts.clear();
  }

  /** Gives the turn's ending, or null once all is ready for another attempt. */
  private async afterFailure(attempt: Attempt, failure: Failure, closeCause: Reason): Promise<Ending | null> {
    const { run } = this;
    const { runtime, account, context } = attempt.venue;
    const wasCutOff = failure.kind === "process" && run.slot.agent?.isConfirmed;
    // Its last records may show that it had done something after all.
    await run.slot.closeAgent(run.isShuttingDown ? "session_shutdown" : closeCause);
    await this.noteFailure(attempt.venue, failure);
    const retry = decideRetry({
      failure,
      planned: attempt.plan.kind,
      isCommitted: run.progress.isCommitted,
      usesAccounts: account !== null,
      earlier: this.failures.slice(0, -1),
    });
    const failed: Ending = { status: "failed", error: this.lastError, closeCause };
    const keep = (ending: Ending): Promise<Ending> => keepAttempt(attempt).then(() => ending);
    if (run.signal.aborted) return keep(stoppedEnding(run, closeCause));
    if (wasCutOff) return keep({ status: "interrupted", error: lossOfAgent(this.lastError), closeCause });
    if (retry.kind === "give_up") return keep(failed);
    if (retry.kind === "other_account") {
      const choice = await this.chooseAccount(context, runtime);
      if (choice.kind === "blocked" && !waitsFor(choice.block, context))
        return keep(this.blocked(choice.block, runtime));
    }

    await discardAttempt(run, attempt, closeCause);
    if (retry.kind === "rewrite") this.rejected = retry.rejected;
    if (retry.kind === "again") await delay(retry.pauseMs, null, { signal: run.signal }).catch(() => {});
    if (retry.kind !== "summarise") return null;
    try {
      return (await summarise(run, attempt.venue, "oldest", run.signal)) ? null : failed;
    } catch (error) {
      if (run.signal.aborted) return null;
      await this.noteFailure(attempt.venue, failureOf(error));
      return { ...failed, error: this.lastError };
    }
  }

  private async noteFailure({ runtime, account }: Venue, failure: Failure): Promise<void> {
    this.failures.push(failure.kind);
    this.lastError = errorOfFailure(failure, runtime.id, account?.name ?? null);
    if (!account || !blocksAccount(failure)) return;
    this.triedAccounts.add(account.name);
    await this.run.services.accounts.block(account, failure);
  }
}

/** A block with no end is never waited for. */
function waitsFor(block: AccountBlock | undefined, { project }: ChatContext): boolean {
  return project.waitForLimits && block?.until !== null;
}
