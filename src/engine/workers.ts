import { setTimeout as delay } from "node:timers/promises";
import type { Background } from "../chat/event.ts";
import { limits } from "../chat/limits.ts";
import { shuttingDown } from "../chat/problem.ts";
import { readDescendants } from "../store/automation/children.ts";
import type { Addressee } from "../store/cluster/asks.ts";
import { type Lease, readSavedWork } from "../store/leases.ts";
import type { Services } from "./services.ts";
import { Worker } from "./worker.ts";

/** The workers of the chats that have work or a live agent. An idle chat costs no memory. */
export class Workers {
  private readonly byChat = new Map<string, Worker>();
  private isEnding = false;
  isClosed = false;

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
      this.byChat.get(chatId) ?? new Worker(this.services, chatId, (lease) => this.retire(chatId, worker, lease));
    this.byChat.set(chatId, worker);
    return worker;
  }

  /** A turn that is stored during a shutdown runs after the next start. */
  wake(chatId: string): void {
    if (!this.isClosed) this.of(chatId).wake();
  }

  /** Wakes a chat once a turn that is being edited now has lost its place in the queue. */
  wakeAfterEdit(chatId: string): void {
    // A timer may fire a moment early by the clock.
    setTimeout(() => this.wake(chatId), limits.editHoldMs * 1.01).unref();
  }

  /** A hint that a prompt is on its way. Nothing depends on its arriving. */
  prepare(chatId: string): void {
    if (!this.isClosed) this.of(chatId).prepare();
  }

  /** Applies changed settings to a chat and all chats below it, or to all that a project bears on, on any server. */
  async applySettings(to: Addressee): Promise<void> {
    const { store, cluster } = this.services;
    const line = "chatId" in to ? [to.chatId, ...(await readDescendants(store.db, to.chatId))] : null;
    const here = line?.flatMap((chatId) => this.find(chatId) ?? []) ?? this.all();
    const elsewhere = (line?.map((chatId) => ({ chatId })) ?? [to]).map((each) =>
      cluster?.ask(each, { kind: "settings" }),
    );
    await Promise.all([...elsewhere, ...here.map((worker) => worker.applySettings())]);
    // A change of drive mode may close an agent.
    for (const worker of here) worker.wake();
  }

  /** What a chat's agent does between turns, on whichever server. */
  async backgroundOf(chatId: string): Promise<Background | undefined> {
    const { store, cluster } = this.services;
    const worker = this.find(chatId);
    if (!cluster || worker?.holdsLease) return worker?.slot.agent?.background;
    return (await readSavedWork(store.db, chatId))?.background ?? undefined;
  }

  get isDraining(): boolean {
    return this.isEnding || Boolean(this.services.cluster?.isDraining);
  }

  requireOpen(): void {
    if (this.isClosed) throw shuttingDown();
  }

  /** Starts no further turn, and waits until the running ones have ended or the signal aborts. */
  async drain(signal: AbortSignal): Promise<void> {
    this.isEnding = true;
    this.services.hooks.push({ holdsQueue: () => true });
    await this.services.cluster?.drain();
    const isAtWork = ({ run, slot }: Worker): boolean => (run ? !run.isWaiting : Boolean(slot.agent?.background.busy));
    while (!signal.aborted && this.all().some(isAtWork)) await delay(limits.drainCheckMs);
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.services.store.stopWaiting();
    await Promise.all(this.all().map((worker) => worker.close()));
  }

  private retire(chatId: string, worker: Worker, lease: Lease | null): void {
    const { cluster, log } = this.services;
    if (this.find(chatId) !== worker) return;
    this.byChat.delete(chatId);
    // A server that stops lets go of all its chats at once.
    if (lease && !this.isClosed)
      cluster?.release(lease).catch((err) => log.error({ err, chatId }, "could not let go of the chat"));
  }
}
