import deferred from "p-defer";

/** Wakes one waiting reader. A notice that comes while the reader is at work is kept for its next wait. */
export class Notifier {
  private next = deferred<void>();
  private hasNotice = false;

  get isPending(): boolean {
    return this.hasNotice;
  }

  readonly notify = (): void => {
    this.hasNotice = true;
    this.next.resolve();
  };

  clear(): void {
    if (this.hasNotice) this.next = deferred();
    this.hasNotice = false;
  }

  async wait(): Promise<void> {
    await this.next.promise;
    this.clear();
  }
}
