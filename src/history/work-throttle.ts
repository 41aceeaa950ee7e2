import { setTimeout as delay, setImmediate as nextTick } from "node:timers/promises";
import { limits } from "../chat/limits.ts";
import type { Store } from "../store/store.ts";

/** Lets long work share the server's one thread: it yields every few milliseconds, and waits while a turn starts. */
export class WorkThrottle {
  private readonly closing = new AbortController();
  private readonly unsubscribe: () => void;
  /** The chats whose turn has been sent and has shown nothing yet. */
  private readonly starting = new Set<string>();
  /** How many sends are on their way to the store. */
  private sending = 0;
  private lastYield = 0;
  private lastWait = Number.NEGATIVE_INFINITY;

  constructor(store: Store) {
    this.unsubscribe = store.subscribe(null, (event, chatId) => {
      if (event.type === "turn" && event.turn.status === "queued") this.starting.add(chatId);
      else if (event.type === "delta" || (event.type === "turn" && event.turn.endedAt)) this.starting.delete(chatId);
    });
  }

  get closed(): AbortSignal {
    return this.closing.signal;
  }

  get isClosed(): boolean {
    return this.closing.signal.aborted;
  }

  /** Makes the function to await between pieces of work. It throws once the signal aborts, or the server closes. */
  until(signal?: AbortSignal): () => Promise<void> {
    return async () => {
      if (performance.now() - this.lastYield >= limits.sliceMs) await this.giveWay();
      signal?.throwIfAborted();
      this.closing.signal.throwIfAborted();
    };
  }

  /** A send takes several turns of the event loop to be stored, and long work would take a slice before each. */
  async duringSend<Sent>(send: () => Promise<Sent>): Promise<Sent> {
    this.sending += 1;
    try {
      return await send();
    } finally {
      this.sending -= 1;
    }
  }

  close(): void {
    this.unsubscribe();
    this.closing.abort();
  }

  private get isTurnStarting(): boolean {
    return this.sending > 0 || this.starting.size > 0;
  }

  private async giveWay(): Promise<void> {
    await nextTick();
    // After a wait the work has the thread for a while, so that a busy server slows it and never starves it.
    if (this.isTurnStarting && performance.now() - this.lastWait >= limits.giveWayMs) {
      const end = performance.now() + limits.giveWayMs;
      while (this.isTurnStarting && performance.now() < end) await delay(limits.sliceMs);
      if (this.isTurnStarting) this.lastWait = performance.now();
      this.starting.clear();
    }
    this.lastYield = performance.now();
  }
}
