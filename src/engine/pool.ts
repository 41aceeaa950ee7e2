/** A chat that holds an agent process, or is about to. */
export interface PoolMember {
  /** Must let go of the process at once, and resolve when it has ended. */
  closeAgent(cause: "idle_ttl" | "capacity"): Promise<void>;
}

/** Bounds the number of agent processes, and closes idle ones. A busy one is never touched. */
export class Pool {
  private readonly busy = new Set<PoolMember>();
  /** In the order in which they fell idle, each with the timer that ends it. */
  private readonly idle = new Map<PoolMember, NodeJS.Timeout>();
  private readonly waiting = new Set<() => void>();

  constructor(
    private readonly capacity: number,
    private readonly idleMs: number,
  ) {}

  get seats(): Record<"busy" | "idle" | "waiting" | "capacity", number> {
    return { busy: this.busy.size, idle: this.idle.size, waiting: this.waiting.size, capacity: this.capacity };
  }

  /** Marks a member busy if it still has its seat. */
  reclaim(member: PoolMember): boolean {
    if (this.stopIdling(member)) this.busy.add(member);
    return this.busy.has(member);
  }

  /** Seats a new member, making room or waiting its turn for it. False if the signal aborted first. */
  async claim(member: PoolMember, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return false;
    return new Promise((resolve) => {
      const giveUp = (): void => {
        this.waiting.delete(admit);
        resolve(false);
      };
      const admit = (): void => {
        signal.removeEventListener("abort", giveUp);
        const [longestIdle] = this.idle.keys();
        const isFull = this.busy.size + this.idle.size >= this.capacity;
        this.busy.add(member);
        resolve(isFull && longestIdle ? this.evict(longestIdle, "capacity").then(() => true) : true);
      };
      signal.addEventListener("abort", giveUp);
      this.waiting.add(admit);
      this.admitWaiting();
    });
  }

  rest(member: PoolMember): void {
    if (!this.busy.delete(member)) return;
    this.idle.set(member, setTimeout(() => void this.evict(member, "idle_ttl"), this.idleMs).unref());
    this.admitWaiting();
  }

  leave(member: PoolMember): void {
    this.stopIdling(member);
    this.busy.delete(member);
    this.admitWaiting();
  }

  private admitWaiting(): void {
    for (const admit of this.waiting) {
      if (this.busy.size >= this.capacity) return;
      this.waiting.delete(admit);
      admit();
    }
  }

  private evict(member: PoolMember, cause: "idle_ttl" | "capacity"): Promise<void> {
    this.stopIdling(member);
    return member.closeAgent(cause);
  }

  private stopIdling(member: PoolMember): boolean {
    clearTimeout(this.idle.get(member));
    return this.idle.delete(member);
  }
}
