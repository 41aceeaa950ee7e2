import { codeOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { Problem } from "../chat/problem.ts";
import { Unreachable } from "../store/trouble.ts";

/** Work that nobody awaits. A fault in it is logged, and a shutdown waits for it. */
export class BackgroundTasks {
  private readonly underWay = new Set<Promise<void>>();
  private readonly closing = new AbortController();

  constructor(private readonly log: Logger) {}

  /** Aborts when a shutdown begins. */
  get signal(): AbortSignal {
    return this.closing.signal;
  }

  do(work: () => Promise<unknown>): void {
    const chore: Promise<void> = work()
      .then(
        () => {},
        (error) => this.report(error),
      )
      .finally(() => this.underWay.delete(chore));
    this.underWay.add(chore);
  }

  report(err: unknown): void {
    // What it was about has been deleted meanwhile.
    if (err instanceof Problem && err.kind === "not_found") return;
    // It is taken up again once the database is back.
    if (err instanceof Unreachable) return;
    if (this.signal.aborted && (err instanceof Problem || codeOf(err) === "ABORT_ERR")) return;
    this.log.error({ err }, "unattended work failed");
  }

  stop(): void {
    this.closing.abort();
  }

  async finished(): Promise<void> {
    while (this.underWay.size > 0) await Promise.all(this.underWay);
  }
}
