import { setTimeout as delay } from "node:timers/promises";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import type { Services } from "./services.ts";
import { Worker } from "./worker.ts";

/** The workers of the chats that have work or a live agent. An idle chat costs no memory. */
export class Workers {
  private readonly byChat = new Map<string, Worker>();
  private isClosed = false;

  constructor(private readonly services: Services) {}

  find(chatId: string): Worker | undefined {
    return this.byChat.get(chatId);
  }

  all(): Worker[] {
    return [...this.byChat.values()];
  }

  /** Give it work in the same tick, or it may retire first. */
  of(chatId: string): Worker {
    this.requireOpen();
    const worker: Worker =
      this.byChat.get(chatId) ??
      new Worker(this.services, chatId, () => this.byChat.get(chatId) === worker && this.byChat.delete(chatId));
    this.byChat.set(chatId, worker);
    return worker;
  }

  /** A turn that is stored during a shutdown runs after the next start. */
  wake(chatId: string): void {
    if (!this.isClosed) this.of(chatId).wake();
  }

  /** A hint that a prompt is on its way. Nothing depends on its arriving. */
  prepare(chatId: string): void {
    if (!this.isClosed) this.of(chatId).prepare();
  }

  requireOpen(): void {
    if (this.isClosed) throw new Problem("unavailable", "Throughline is shutting down.", "Try again once it is back.");
  }

  /** Starts no further turn, and waits until the running ones have ended or the signal aborts. */
  async drain(signal: AbortSignal): Promise<void> {
    this.services.hooks.push({ holdsQueue: () => true });
    const isAtWork = ({ run, slot }: Worker): boolean => (run ? !run.isWaiting : Boolean(slot.agent?.background.busy));
    while (!signal.aborted && this.all().some(isAtWork)) await delay(limits.drainCheckMs);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.services.store.stopWaiting();
    await Promise.all(this.all().map((worker) => worker.close()));
  }
}
