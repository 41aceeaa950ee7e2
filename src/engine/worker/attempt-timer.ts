import deferred from "p-defer";
import { limits } from "../../chat/limits.ts";
import type { Reason } from "../../chat/reasons.ts";
import type { Outcome } from "../../runtimes/runtime.ts";
import type { EngineDeps } from "../deps.ts";

/** How an attempt ended, and why its agent cannot go on, if it cannot. */
export interface AttemptResult {
  outcome: Outcome;
  closeCause: Reason | null;
}

/** What a timer needs of its agent. */
interface Source {
  readonly isConfirmed: boolean;
  /** Resolves once all that the session has emitted so far is in the log. */
  caughtUp(): Promise<void>;
  interrupt(): void;
}

export function resultOf(outcome: Outcome): AttemptResult {
  if (outcome.status === "done") return { outcome, closeCause: null };
  if (outcome.status === "stopped") return { outcome, closeCause: outcome.clean ? null : "tainted_abort" };
  return { outcome, closeCause: outcome.failure.kind === "attribution" ? "turn_attribution_failed" : "query_failed" };
}

/** Waits for one attempt's end. It gives up if the model stays silent for too long, or the agent ignores a stop. */
export class AttemptTimer {
  private readonly result = deferred<AttemptResult>();
  private silence: NodeJS.Timeout | undefined;
  private grace: NodeJS.Timeout | undefined;

  constructor(
    private readonly source: Source,
    private readonly deps: Pick<EngineDeps, "store" | "firstEventMs">,
  ) {}

  async wait(signal: AbortSignal, send: () => Promise<void>): Promise<AttemptResult> {
    this.silence = setTimeout(this.timeOut, this.deps.firstEventMs);
    try {
      await send();
      if (signal.aborted) this.interrupt();
      else signal.addEventListener("abort", this.interrupt);
      return await this.result.promise;
    } finally {
      clearTimeout(this.silence);
      clearTimeout(this.grace);
      signal.removeEventListener("abort", this.interrupt);
    }
  }

  noteRequest(): void {
    this.silence ??= setTimeout(this.timeOut, this.deps.firstEventMs).unref();
  }

  /** A pause before a retry is no silence of the model's. */
  notePause(pauseMs: number): void {
    if (!this.silence) return;
    clearTimeout(this.silence);
    this.silence = setTimeout(this.timeOut, pauseMs + this.deps.firstEventMs);
  }

  noteResponse(): void {
    clearTimeout(this.silence);
    this.silence = undefined;
  }

  end(outcome: Outcome): void {
    this.result.resolve(resultOf(outcome));
  }

  private readonly timeOut = async (): Promise<void> => {
    const timer = this.silence;
    // An answer may be waiting behind a write that waits for room on the disk.
    await this.source.caughtUp();
    if (this.silence !== timer) return;
    // The session may have been waiting for the store, which is no silence of the model's.
    if (this.deps.store.hasRetriedSince(performance.now() - this.deps.firstEventMs)) return this.notePause(0);
    const failure = {
      kind: "timeout",
      detail: `no answer came within ${this.deps.firstEventMs / 1000} seconds`,
    } as const;
    this.result.resolve({ outcome: { status: "failed", failure }, closeCause: "timeout_retry" });
  };

  private readonly interrupt = (): void => {
    const giveUp = (closeCause: Reason): void =>
      this.result.resolve({ outcome: { status: "stopped", clean: false }, closeCause });
    this.noteResponse();
    if (!this.source.isConfirmed) return void giveUp("resume_initialization_aborted");
    this.source.interrupt();
    this.grace = setTimeout(() => this.source.caughtUp().then(() => giveUp("abort_timeout")), limits.stopGraceMs);
  };
}
