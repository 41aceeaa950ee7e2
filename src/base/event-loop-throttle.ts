/**
 * Shares the one thread among many chats. Work that is all promises never lets the event loop turn, so 200 busy chats
 * would keep a stop or a health check waiting for all of them. Work passes freely until it has had the thread for a
 * slice. After that it queues, and each turn of the loop lets one through.
 */
export class EventLoopThrottle {
  private readonly waiting: (() => void)[] = [];
  /** When the work of this turn of the loop began. */
  private openedAt: number | null = null;
  private isClosed = false;

  constructor(private readonly sliceMs: number) {}

  /** Gives a promise only when the caller has to wait. */
  pass(): Promise<void> | undefined {
    if (this.openedAt === null) this.open();
    else if (this.isClosed || performance.now() - this.openedAt > this.sliceMs)
      return new Promise((resolve) => this.waiting.push(resolve));
    return undefined;
  }

  private open(): void {
    this.openedAt = performance.now();
    this.isClosed = false;
    setImmediate(() => this.admitNext());
    // Runs once the next in line has done its work, so that newcomers do not go ahead of the others.
    setImmediate(() => {
      this.isClosed = this.waiting.length > 0;
    });
  }

  private admitNext(): void {
    const next = this.waiting.shift();
    if (next) this.open();
    else this.openedAt = null;
    next?.();
  }
}
