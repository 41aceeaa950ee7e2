import { setTimeout as delay } from "node:timers/promises";
import { splitModelId } from "../../chat/model.ts";
import type { PendingRetry } from "../../chat/turn.ts";
import { errorOfFailure } from "../../providers/turn-errors.ts";
import type { Failure, FailureKind } from "../../runtimes/failure.ts";
import { failureOf } from "../../runtimes/failure.ts";
import type { ScheduledRetry } from "../../runtimes/runtime.ts";
import type { TurnChanges, TurnRow } from "../../store/turns.ts";
import type { EngineDeps } from "../deps.ts";
import { decidePause } from "./retry.ts";
import type { Wait } from "./state.ts";

/** What a backoff needs of its run. */
interface Owner {
  readonly turn: TurnRow;
  readonly signal: AbortSignal;
  waitsFor: Wait | null;
  change(changes: TurnChanges): Promise<void>;
  discardReply(): Promise<void>;
  reportStep(): Promise<void>;
}

/** Counts the failures of a turn's present request, and shows and waits out the pauses between its tries. */
export class Backoff {
  private failures: FailureKind[] = [];
  private waitedMs = 0;
  private shown: PendingRetry | null = null;

  constructor(
    private readonly deps: EngineDeps,
    private readonly run: Owner,
  ) {}

  /** A request has succeeded, or the next one goes elsewhere. */
  reset(): void {
    this.failures = [];
    this.waitedMs = 0;
  }

  async pauseAfter(failure: Failure, scheduled?: ScheduledRetry): Promise<number | null> {
    const { account, model } = this.run.turn;
    const hasOtherAccount = account !== null && (await this.deps.accounts.hasOtherThan(account, model));
    // Subagents fail side by side, so each keeps its own count.
    const past =
      failure.scope === "subagent" && scheduled
        ? { earlier: Array(scheduled.count - 1).fill(failure.kind), waitedMs: 0 }
        : { earlier: this.failures, waitedMs: this.waitedMs };
    const request = { failure, ...past, hasOtherAccount, scheduledMs: scheduled?.pauseMs, chance: Math.random() };
    return this.run.signal.aborted ? null : decidePause(request, this.deps.retry);
  }

  /** Shows the pause, and gives the function that waits it out. That one gives false if the turn was stopped. */
  async begin(failure: Failure, pauseMs: number, scheduled?: ScheduledRetry): Promise<() => Promise<boolean>> {
    const { deps, run } = this;
    const endsAt = Date.now() + pauseMs;
    const isOwn = failure.scope !== "subagent" || !scheduled;
    if (isOwn) {
      this.failures.push(failure.kind);
      this.waitedMs += pauseMs;
      await run.discardReply();
      await run.reportStep();
    }
    const { detail } = errorOfFailure(failure, splitModelId(run.turn.model).provider, run.turn.account);
    const count = isOwn ? this.failures.length : scheduled.count;
    const max = Math.max(count, deps.retry.maxRetries);
    const retry = { cause: deps.redact(detail), at: new Date(endsAt).toISOString(), count, max };
    this.shown = retry;
    await run.change({ retry: JSON.stringify(retry) });
    if (isOwn) run.waitsFor = "retry";
    return async () => {
      await delay(Math.max(0, endsAt - Date.now()), null, { signal: run.signal }).catch(() => {});
      if (run.signal.aborted) return false;
      // The agent may have given up meanwhile, and the turn may now wait for an account.
      if (isOwn && run.waitsFor === "retry") run.waitsFor = null;
      if (this.shown === retry) await run.change({ retry: null });
      return !run.signal.aborted;
    };
  }

  /** Sends a request of the engine's own, such as for a summary, until it succeeds or is not to be sent again. */
  async retrying<T>(request: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        const result = await request();
        this.reset();
        return result;
      } catch (error) {
        const pauseMs = await this.pauseAfter(failureOf(error));
        if (pauseMs === null || !(await this.wait(failureOf(error), pauseMs))) throw error;
      }
    }
  }

  async wait(failure: Failure, pauseMs: number): Promise<boolean> {
    return (await this.begin(failure, pauseMs))();
  }
}
