import type { Prompt, TurnError } from "../chat/turn.ts";
import type { Lease } from "../store/leases.ts";
import { readPrompts, readUntakenPrompts } from "../store/prompts.ts";
import type { Transaction } from "../store/store.ts";
import type { TurnRow } from "../store/turns.ts";
import type { AgentSlot } from "./agent-slot.ts";
import type { HookedTurn } from "./hooks.ts";
import { Progress } from "./progress.ts";
import type { Services } from "./services.ts";

/** A turn in the hands of its chat's worker. */
export class Run {
  readonly progress: Progress;
  /** Prompts that were sent to the turn after its start. */
  readonly steering: Prompt[] = [];
  /** Why a hook stopped it, if one did. */
  stopCause: TurnError | undefined;
  /** Why a hook wants no further request. It also binds the background work that goes on after the turn. */
  refusal: TurnError | undefined;
  /** For an account's limit to end. */
  isWaiting = false;
  /** Its worker has let go of it. */
  isOver = false;
  private readonly stopping = new AbortController();
  private folder: string | null = null;
  private toolsReady: Promise<void> | null = null;

  constructor(
    readonly services: Services,
    readonly slot: AgentSlot,
    readonly lease: Lease,
    public turn: TurnRow,
  ) {
    this.progress = new Progress(services, turn, lease);
  }

  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  get isShuttingDown(): boolean {
    return this.signal.reason === "shutdown";
  }

  stop(why: "user" | "shutdown"): void {
    this.stopping.abort(why);
  }

  stopFor(cause: TurnError): void {
    this.refusal = cause;
    if (!this.signal.aborted) this.stopCause = cause;
    this.stop("user");
  }

  steer(prompt: Prompt): void {
    if (this.steering.some(({ id }) => id === prompt.id)) return;
    this.steering.push(prompt);
    this.slot.agent?.steer(prompt);
  }

  /** Gives the agent the prompts that were stored to steer this turn. */
  async steerWithStoredPrompts(): Promise<void> {
    const { id } = this.turn;
    const { db } = this.services.store;
    const prompts = await readPrompts(db, id);
    const untaken = await readUntakenPrompts(db, id);
    // By now the agent may be on the next turn.
    if (!this.isOver) for (const prompt of prompts) if (untaken.includes(prompt.id)) this.steer(prompt);
  }

  /** Notes where the turn's agent works, for the hooks. */
  workIn(folder: string): void {
    this.folder = folder;
  }

  beforeTools(): Promise<void> {
    this.toolsReady ??= this.tellHooks("beforeTools");
    return this.toolsReady;
  }

  async afterStep(): Promise<void> {
    // A tool may take the server down, and other turns' budgets read what this one has stored.
    await this.progress.flush();
    await this.tellHooks("afterStep");
  }

  async afterTurn(): Promise<void> {
    await this.toolsReady;
    await this.tellHooks("afterTurn");
  }

  forHooks(folder: string): HookedTurn {
    const { turn: row, signal, progress } = this;
    const stop = (cause: TurnError): void => this.stopFor(cause);
    return { id: row.id, chatId: row.chatId, folder, signal, row, costUsd: progress.costUsd, stop };
  }

  /** The turn is under way by now, so a hook that fails does not fail it. */
  private async tellHooks(moment: "beforeTools" | "afterStep" | "afterTurn"): Promise<void> {
    const { folder, services } = this;
    if (folder === null) return;
    const turn = this.forHooks(folder);
    for (const hook of services.hooks) {
      await hook[moment]?.(turn).catch((err) => services.log.error({ err, turnId: turn.id }, "a hook failed"));
    }
  }

  write<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.services.store.write(work, { lease: this.lease, retryTransient: true });
  }
}
