import { hasEnded, type Prompt, type TurnError } from "../../chat/turn.ts";
import type { ChangingCall } from "../../runtimes/runtime.ts";
import type { Lease } from "../../store/leases.ts";
import { changeTurn, discardDrafts } from "../../store/log.ts";
import { readPrompts, readUntakenPrompts } from "../../store/prompts.ts";
import { readNextTurn } from "../../store/queue.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { TurnChanges, TurnRow } from "../../store/turns.ts";
import { readTurnRow } from "../../store/turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import { readStartContext } from "../../workspace/turn-terms.ts";
import type { EngineDeps } from "../deps.ts";
import type { HookedTurn, Hooks } from "../hooks.ts";
import { Backoff } from "./backoff.ts";
import { Progress } from "./progress.ts";
import type { Wait } from "./state.ts";

/** A turn that a worker has taken up: its row, its progress, its steering prompts, and the ways to stop it. */
export class Run {
  readonly progress: Progress;
  readonly backoff: Backoff;
  /** This is the one answer to "is the turn only waiting?". A stop that ends the wait for a retry leaves it set. */
  waitsFor: Wait | null = null;
  /** Outside an attempt, a queued turn can be put back as if it had never been taken up. */
  isAttempting = false;
  private readonly stopping = new AbortController();
  private readonly steering = new Map<string, Prompt>();
  private onSteer: ((prompt: Prompt) => void) | null = null;
  private lastContext: ChatContext | null = null;
  private firstCause: TurnError | undefined;
  private lastCause: TurnError | undefined;
  /** The agent's folder. No hook is called until the turn has reached an agent. */
  private folder: string | null = null;
  private toolsReady: Promise<void> | null = null;
  /** Settles when the hooks have been notified of every tool call that has begun. */
  private callsBegun: Promise<void> = Promise.resolve();

  constructor(
    private readonly deps: EngineDeps,
    readonly lease: Lease,
    private row: TurnRow,
  ) {
    this.progress = new Progress(deps, row, lease);
    this.backoff = new Backoff(deps, this);
  }

  get turn(): TurnRow {
    return this.row;
  }

  /** The context in which its latest attempt runs, or is about to. */
  get context(): ChatContext | null {
    return this.lastContext;
  }

  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  get isShuttingDown(): boolean {
    return this.signal.reason === "shutdown";
  }

  /** The server is stopping while the turn only waits to retry, so it goes back to the queue. A host cannot wait. */
  get isPostponed(): boolean {
    return this.isShuttingDown && this.waitsFor === "retry" && this.row.origin !== "host";
  }

  /** Why a feature stopped the turn, if one did. */
  get stopCause(): TurnError | undefined {
    return this.firstCause;
  }

  /** Why a feature wants no further request. This also binds the background work that goes on after the turn. */
  get refusal(): TurnError | undefined {
    return this.lastCause;
  }

  update(row: TurnRow): void {
    this.row = row;
  }

  async readContext(): Promise<ChatContext> {
    const { store, hooks } = this.deps;
    this.lastContext = hooks.contextFor(await readStartContext(store.db, this.row), this.row);
    return this.lastContext;
  }

  write<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.deps.store.write(work, { lease: this.lease, retryTransient: true });
  }

  /** Changes the open turn's row, with its progress, and tells clients. */
  async change(changes: TurnChanges): Promise<void> {
    await this.write((transaction) => changeTurn(transaction, this.row.id, { ...this.progress.columns(), ...changes }));
  }

  /** Puts a turn that has started back in the queue, where it outlasts a restart. */
  async requeue(waitingUntil: string | null): Promise<void> {
    await this.change({ status: "queued", waitingUntil, retry: null });
    this.row = await this.deps.store.readRetrying(this.lease, (db) => readTurnRow(db, this.row.id));
    this.isAttempting = false;
  }

  /** Takes back what a reply that broke off has shown. */
  async discardReply(): Promise<void> {
    const draftIds = this.progress.dropUnfinished();
    if (draftIds.length > 0) await this.write((transaction) => discardDrafts(transaction, this.row, draftIds));
  }

  /** The next attempt goes on from the log, which holds the steering prompts that were taken in. */
  async keepOutput(): Promise<void> {
    await this.discardReply();
    this.progress.keepAttempt();
    const untaken = await this.deps.store.readRetrying(this.lease, (db) => readUntakenPrompts(db, this.row.id));
    for (const id of this.steering.keys()) if (!untaken.includes(id)) this.steering.delete(id);
  }

  stop(why: "user" | "shutdown"): void {
    this.stopping.abort(why);
  }

  /** Lets go of the turn, which stays in the queue. Gives false if it is too late for that. */
  putBack(): boolean {
    const isPossible = this.row.status === "queued" && !this.isAttempting;
    if (isPossible) this.stopping.abort("put_back");
    return isPossible;
  }

  /** A queued turn may wait for hours, and the chat's other turns must not wait behind one that is no longer next. */
  async stopUnlessDue(): Promise<void> {
    const { db } = this.deps.store;
    const { id, chatId, status } = this.row;
    if (status !== "queued" || (await readNextTurn(db, chatId))?.id === id) return;
    if (hasEnded(await readTurnRow(db, id))) this.stop("user");
    else this.putBack();
  }

  stopFor(cause: TurnError): void {
    this.lastCause = cause;
    if (!this.signal.aborted) this.firstCause = cause;
    this.stop("user");
  }

  steer(prompt: Prompt): void {
    if (this.steering.has(prompt.id)) return;
    this.steering.set(prompt.id, prompt);
    this.onSteer?.(prompt);
  }

  async steerWithStoredPrompts(): Promise<void> {
    const { db } = this.deps.store;
    const prompts = await readPrompts(db, this.row.id);
    const untaken = await readUntakenPrompts(db, this.row.id);
    for (const prompt of prompts) if (untaken.includes(prompt.id)) this.steer(prompt);
  }

  /** Gives the present attempt every steering prompt, also those that came before it. */
  followSteering(onSteer: (prompt: Prompt) => void): void {
    this.onSteer = onSteer;
    for (const prompt of this.steering.values()) onSteer(prompt);
  }

  enterFolder(folder: string): void {
    this.folder = folder;
  }

  async beforeTool(call: ChangingCall): Promise<void> {
    // This stays apart from `callsBegun`, because a hook may close the agent here, which waits for `afterTool`.
    this.toolsReady ??= this.notify("beforeTools");
    await this.toolsReady;
    this.callsBegun = this.callsBegun.then(() => this.notify("beforeTool", call));
    await this.callsBegun;
  }

  async afterTool(call: ChangingCall): Promise<void> {
    // An agent may die while the hooks still prepare for its call.
    await this.callsBegun;
    await this.notify("afterTool", call);
  }

  async afterStep(): Promise<void> {
    this.backoff.reset();
    this.progress.noteStep();
    await this.reportStep();
  }

  async reportStep(): Promise<void> {
    // A tool may take the server down, and other turns' budgets read what this one has stored.
    await this.progress.flush();
    await this.notify("afterStep");
  }

  async afterTurn(): Promise<void> {
    await this.toolsReady;
    await this.notify("afterTurn");
  }

  forHooks(folder: string): HookedTurn {
    const { row, signal, progress } = this;
    const stop = (cause: TurnError): void => this.stopFor(cause);
    const lastRequest = progress.requests.last;
    return { id: row.id, chatId: row.chatId, folder, signal, row, ...progress.spending, lastRequest, stop };
  }

  private async notify(moment: Parameters<Hooks["notify"]>[0], call?: ChangingCall): Promise<void> {
    if (this.folder !== null) await this.deps.hooks.notify(moment, this.forHooks(this.folder), call);
  }
}
