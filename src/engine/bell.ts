import { deferred } from "../chat/deferred.ts";

/** Wakes a reader when there is news, or when its signal aborts. */
export class Bell {
  private ringing = deferred();
  readonly ring = (): void => this.ringing.resolve();

  async wait(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", this.ring);
    if (!signal.aborted) await this.ringing.promise;
    signal.removeEventListener("abort", this.ring);
    this.ringing = deferred();
  }
}
