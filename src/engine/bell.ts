import deferred from "p-defer";

/** Wakes a reader when there is news, or when its signal aborts. */
export class Bell {
  private ringing = deferred<void>();
  readonly ring = (): void => this.ringing.resolve();

  constructor(private readonly signal: AbortSignal) {
    signal.addEventListener("abort", this.ring);
  }

  async wait(): Promise<void> {
    if (!this.signal.aborted) await this.ringing.promise;
    this.ringing = deferred<void>();
  }

  close(): void {
    this.signal.removeEventListener("abort", this.ring);
  }
}
