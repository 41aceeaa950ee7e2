import type { Prompt } from "../chat/turn.ts";
import type { Lease } from "../store/leases.ts";
import type { Transaction } from "../store/store.ts";
import type { TurnRow } from "../store/turns.ts";
import type { AgentSlot } from "./agent-slot.ts";
import { Progress } from "./progress.ts";
import type { Services } from "./services.ts";

/** A turn in the hands of its chat's worker. */
export class Run {
  readonly progress: Progress;
  /** Prompts that were sent to the turn after its start. */
  readonly steering: Prompt[] = [];
  private readonly stopping = new AbortController();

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

  steer(prompt: Prompt): void {
    this.steering.push(prompt);
    this.slot.agent?.steer(prompt);
  }

  write<T>(work: (transaction: Transaction) => Promise<T>): Promise<T> {
    return this.services.store.write(work, { lease: this.lease });
  }
}
