import { setTimeout as delay } from "node:timers/promises";
import type { Background, LiveEvent } from "../../chat/event.ts";
import { noBackground } from "../../chat/event.ts";
import { limits } from "../../chat/limits.ts";
import { shuttingDown } from "../../chat/problem.ts";
import type { ComingPrompt } from "../../chat/turn.ts";
import type { Coordinator, LocalChats } from "../../cluster/coordinator.ts";
import { Approvals } from "../../prompts/approvals.ts";
import { Pool } from "../../runtimes/pool.ts";
import { readDescendants } from "../../store/automation/children.ts";
import type { Addressee, NodeRequest } from "../../store/cluster/requests.ts";
import type { Lease } from "../../store/leases.ts";
import type { TurnRow } from "../../store/turns.ts";
import { hasActiveTurn } from "../../store/turns.ts";
import type { EngineDeps, EngineOptions } from "../deps.ts";
import { Hooks } from "../hooks.ts";
import type { Run } from "./run.ts";
import { usesAgent } from "./state.ts";
import { Worker } from "./worker.ts";

/** The workers of the chats that have work or a live agent. An idle chat costs no memory. */
export class Workers implements LocalChats {
  readonly deps: EngineDeps;
  private readonly capacity: number;
  private readonly byChat = new Map<string, Worker>();
  private phase: "serving" | "draining" | "closed" = "serving";

  constructor(options: EngineOptions, coordinate: (chats: LocalChats) => Coordinator) {
    const { capacity, idleMs } = options.pool;
    const pools = { processes: new Pool(capacity, idleMs), others: new Pool(Number.POSITIVE_INFINITY, idleMs) };
    this.capacity = capacity;
    const coordinator = coordinate(this);
    const approvals = new Approvals(options.store, coordinator);
    this.deps = { ...options, coordinator, approvals, pools, hooks: new Hooks(options.log) };
  }

  get isClosed(): boolean {
    return this.phase === "closed";
  }

  get isDraining(): boolean {
    return this.phase === "draining" || this.deps.coordinator.isDraining;
  }

  requireOpen(): void {
    if (this.isClosed) throw shuttingDown();
  }

  find(chatId: string): Worker | undefined {
    return this.byChat.get(chatId);
  }

  /** Returns the run of that turn, if this server has taken it up and not put it back. */
  findRun({ id, chatId }: Pick<TurnRow, "id" | "chatId">): Run | undefined {
    const run = this.find(chatId)?.run;
    return run?.turn.id === id && run.signal.reason !== "put_back" ? run : undefined;
  }

  /** The caller must give the worker work in the same tick, or it may retire first. */
  of(chatId: string): Worker {
    this.requireOpen();
    const isDraining = (): boolean => this.phase !== "serving";
    const worker =
      this.find(chatId) ?? new Worker(this.deps, chatId, isDraining, (lease) => this.retire(chatId, lease));
    this.byChat.set(chatId, worker);
    return worker;
  }

  /** A turn that is stored during a shutdown runs after the next start. */
  wake(chatId: string): void {
    if (!this.isClosed) this.of(chatId).wake();
  }

  /** Tells the chat's worker, on any server, that another turn may now be the next. */
  async noteQueueChange(chatId: string): Promise<void> {
    const { coordinator, log } = this.deps;
    const telling = [this.find(chatId)?.run?.stopUnlessDue(), coordinator.forward({ chatId }, { kind: "queue" })];
    await Promise.all(telling).catch((err) => log.error({ err, chatId }, "could not tell a worker of its queue"));
  }

  wakeAfterEdit(chatId: string): void {
    // A timer may fire a moment early by the clock.
    setTimeout(() => this.wake(chatId), limits.editHoldMs * 1.01).unref();
  }

  /** Takes a hint that a prompt is on its way. Nothing depends on that prompt's arriving. */
  prewarm(chatId: string, coming: ComingPrompt): void {
    if (!this.isClosed) this.of(chatId).prewarm(coming);
  }

  /** Applies changed settings to a chat and all chats below it, or to all that a project bears on, on any server. */
  async applySettings(to: Addressee): Promise<void> {
    const { store, coordinator } = this.deps;
    const family = "chatId" in to ? [to.chatId, ...(await readDescendants(store.db, to.chatId))] : null;
    const here = family?.flatMap((chatId) => this.find(chatId) ?? []) ?? [...this.byChat.values()];
    const addressees = family?.map((chatId) => ({ chatId })) ?? [to];
    await Promise.all([
      ...addressees.map((each) => coordinator.forward(each, { kind: "settings" })),
      ...here.map((worker) => worker.applySettings()),
    ]);
  }

  /** Returns what a chat's agent does between turns, on whichever server. */
  async backgroundOf(chatId: string): Promise<Background | undefined> {
    const worker = this.find(chatId);
    const saved = worker?.holdsLease ? null : await this.deps.coordinator.readSavedWork(chatId);
    return saved?.background ?? worker?.slot.background;
  }

  /** This is the one answer to "is it busy?": the chat is at work on some server, or its next turn is about to start. */
  async isBusy(chatId: string): Promise<boolean> {
    if (await hasActiveTurn(this.deps.store.db, chatId)) return true;
    return Boolean((await this.backgroundOf(chatId))?.busy);
  }

  /** Starts no further turn, and waits until the running ones have ended or the signal aborts. */
  async drain(signal: AbortSignal): Promise<void> {
    if (!this.isClosed) this.phase = "draining";
    await this.deps.coordinator.drain();
    while (!signal.aborted && this.workersUsingAgents().length > 0) {
      for (const { run } of this.workersUsingAgents()) if (run?.waitsFor) run.stop("shutdown");
      await delay(limits.drainCheckMs);
    }
  }

  async close(): Promise<void> {
    this.phase = "closed";
    this.deps.store.stopWaiting();
    await Promise.all([...this.byChat.values()].map((worker) => worker.close()));
  }

  load(): { chats: number; capacity: number } {
    return { chats: this.byChat.size, capacity: this.capacity };
  }

  roomFor(model: string): number {
    const needsProcess = (id: string): boolean => Boolean(this.deps.catalog.runtimeOf(id)?.capabilities.process);
    if (!needsProcess(model)) return Number.POSITIVE_INFINITY;
    return this.capacity - this.workersUsingAgents().filter(({ run }) => !run || needsProcess(run.turn.model)).length;
  }

  hasTurn(chatId: string): boolean {
    return this.find(chatId)?.run !== undefined;
  }

  holdsLease(chatId: string): boolean {
    return this.find(chatId)?.holdsLease ?? false;
  }

  liveEvents(chatId: string): LiveEvent[] {
    const worker = this.find(chatId);
    return [...(worker?.run?.progress.replay() ?? []), worker?.slot.background ?? noBackground];
  }

  windDown(chatId: string): void {
    this.of(chatId).windDown();
  }

  async handle(chatId: string, request: NodeRequest): Promise<void> {
    const worker = this.of(chatId);
    worker.wake();
    if (request.kind === "queue") await worker.run?.stopUnlessDue();
    if (request.kind === "stop") this.findRun({ id: request.turnId, chatId })?.stop("user");
    if (request.kind === "stop_task") await worker.slot.controlOf(request.taskId)?.stopTask(request.taskId);
    if (request.kind === "steer") await worker.run?.steerWithStoredPrompts();
    if (request.kind === "settings") await worker.applySettings();
    if (request.kind === "hand_over") await worker.handOver(request.cause, request.nodeId);
  }

  abandonAll(): void {
    for (const worker of this.byChat.values()) worker.abandon();
  }

  private workersUsingAgents(): Worker[] {
    return [...this.byChat.values()].filter(({ state }) => usesAgent(state));
  }

  private retire(chatId: string, lease: Lease | null): void {
    const { coordinator, log } = this.deps;
    this.byChat.delete(chatId);
    // A server that stops lets go of all its chats at once.
    if (lease && !this.isClosed)
      coordinator.release(lease).catch((err) => log.error({ err, chatId }, "could not let go of the chat"));
  }
}
