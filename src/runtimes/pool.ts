import { limits } from "../chat/limits.ts";

/** A chat that holds an agent process, or is about to. */
export interface PoolMember {
  /** Closing it would end commands that run in the background. */
  readonly hasTasks: boolean;
  /** It was started for a prompt that may well not come. */
  readonly isTentative?: boolean;
  /** Must let go of the process at once, and resolve when it has ended. */
  close(cause: "idle_ttl" | "capacity"): Promise<void>;
}

/** Bounds the number of agent processes, and closes idle ones. A busy one is never touched. */
export class Pool {
  private readonly busy = new Set<PoolMember>();
  /** Members stand in the order in which they fell idle, each with the timer that ends it. */
  private readonly idle = new Map<PoolMember, NodeJS.Timeout>();
  private readonly waiting = new Set<() => void>();

  constructor(
    private readonly capacity: number,
    private readonly idleMs: number,
  ) {}

  get seats(): Record<"busy" | "idle" | "waiting" | "capacity", number> {
    return { busy: this.busy.size, idle: this.idle.size, waiting: this.waiting.size, capacity: this.capacity };
  }

  seatOf(member: PoolMember): "busy" | "idle" | null {
    return this.busy.has(member) ? "busy" : this.idle.has(member) ? "idle" : null;
  }

  /** Marks a member busy if it still has its seat. */
  reclaim(member: PoolMember): boolean {
    if (this.stopIdling(member)) this.busy.add(member);
    return this.busy.has(member);
  }

  /** Seats a new member, making room or waiting its turn for it. Returns false if the signal aborted first. */
  async claim(member: PoolMember, signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return false;
    return new Promise((resolve) => {
      const giveUp = (): void => {
        this.waiting.delete(admit);
        resolve(false);
      };
      const admit = (): void => {
        signal.removeEventListener("abort", giveUp);
        const evicted = this.isFull ? this.firstToEvict(() => true) : undefined;
        this.busy.add(member);
        resolve(evicted ? this.evict(evicted, "capacity").then(() => true) : true);
      };
      signal.addEventListener("abort", giveUp);
      this.waiting.add(admit);
      this.admitWaiting();
    });
  }

  /**
   * Seats a new member as an idle one, which any turn may evict, for at most `idleMs`. Resolves when there is room for
   * its process. Returns null if that would take more than closing a process that does nothing.
   */
  claimSpare(member: PoolMember, idleMs: number): Promise<void> | null {
    const { isFull } = this;
    const tentative = [...this.idle.keys()].filter(({ isTentative }) => isTentative);
    const mustReplace = isFull || (member.isTentative && tentative.length >= limits.tentativeSessions);
    const spare = mustReplace ? this.firstToEvict(({ hasTasks }) => !member.isTentative && !hasTasks) : undefined;
    if (isFull && !spare) return null;
    this.startIdling(member, idleMs);
    return spare ? this.evict(spare, "capacity") : Promise.resolve();
  }

  /** Counts an idle member's time afresh. */
  renew(member: PoolMember, idleMs: number): void {
    if (this.stopIdling(member)) this.startIdling(member, idleMs);
  }

  rest(member: PoolMember): void {
    if (!this.busy.delete(member)) return;
    this.startIdling(member, this.idleMs);
    this.admitWaiting();
  }

  leave(member: PoolMember): void {
    this.stopIdling(member);
    this.busy.delete(member);
    this.admitWaiting();
  }

  private get isFull(): boolean {
    return this.busy.size + this.idle.size >= this.capacity;
  }

  /** A tentative member gives way first, and then the one that has been idle longest of those that may. */
  private firstToEvict(mayEvict: (member: PoolMember) => boolean): PoolMember | undefined {
    const idle = [...this.idle.keys()];
    return idle.find(({ isTentative }) => isTentative) ?? idle.find(mayEvict);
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
    return member.close(cause);
  }

  private startIdling(member: PoolMember, idleMs: number): void {
    const expire = (): void => void this.evict(member, "idle_ttl");
    this.idle.set(member, setTimeout(expire, Math.min(idleMs, this.idleMs)).unref());
  }

  private stopIdling(member: PoolMember): boolean {
    clearTimeout(this.idle.get(member));
    return this.idle.delete(member);
  }
}
