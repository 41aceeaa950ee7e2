import { Notifier } from "../../base/notifier.ts";
import { limits } from "../../chat/limits.ts";
import type { Reason } from "../../chat/reasons.ts";
import type { ComingPrompt } from "../../chat/turn.ts";
import type { Lease } from "../../store/leases.ts";
import { readNextTurn } from "../../store/queue.ts";
import { Unreachable } from "../../store/trouble.ts";
import type { TurnRow } from "../../store/turns.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import type { EngineDeps } from "../deps.ts";
import { followAgentTurn, storeAgentTurn } from "./agent-turn.ts";
import type { TurnScope } from "./attempt.ts";
import { prewarm } from "./prewarm.ts";
import { Run } from "./run.ts";
import { applySettings } from "./settings.ts";
import { AgentSlot } from "./slot.ts";
import type { Action, Facts, Phase, WorkerState } from "./state.ts";
import { decide } from "./state.ts";
import { runTurn } from "./turn.ts";

/** Work that needs the chat between two turns. */
interface Job {
  /** Whether the running turn has to stop for it. */
  interrupts: boolean;
  run(): Promise<void>;
}

/** What was read for one decision. */
interface Reading {
  lease: Lease;
  turn: TurnRow | undefined;
  facts(): Facts;
}

type Activity = { phase: Exclude<Phase, "running">; run?: never } | { phase: "running"; run: Run };

/** A chat's one writer, and the only owner of its state. It reads the facts, lets `decide` choose, acts, and repeats. */
export class Worker {
  readonly slot: AgentSlot;
  /** Resolves when the worker has retired. */
  readonly finished: Promise<void>;
  private readonly notifier = new Notifier();
  private readonly mailbox: Job[] = [];
  private activity: Activity = { phase: "idle" };
  private lease: Lease | null = null;
  private coming: ComingPrompt | null = null;
  private isShuttingDown = false;

  constructor(
    private readonly deps: EngineDeps,
    private readonly chatId: string,
    /** Holds the queue while it gives true. */
    private readonly isServerDraining: () => boolean,
    private readonly onRetire: (lease: Lease | null) => void,
  ) {
    this.slot = new AgentSlot(deps, chatId, () => this.noteSlotChange());
    this.finished = this.loop();
  }

  get state(): WorkerState {
    const { activity, mailbox, notifier, coming, isShuttingDown } = this;
    const work = { phase: activity.phase, waitsFor: activity.run?.waitsFor ?? null, hasJobs: mailbox.length > 0 };
    return { ...this.slot.state, ...work, isNotified: notifier.isPending, wantsPrewarm: !!coming, isShuttingDown };
  }

  get run(): Run | undefined {
    return this.activity.run;
  }

  get holdsLease(): boolean {
    return this.lease !== null && !this.lease.lost?.aborted;
  }

  /** Makes the worker look for work. */
  readonly wake: () => void = this.notifier.notify;

  /** Makes the worker start the next turn's process, as soon as it has nothing else to do. */
  prewarm(coming: ComingPrompt): void {
    this.coming = coming;
    this.wake();
  }

  /** Stops the running turn and closes the agent, then does the work before any other turn starts. */
  exclusive<T>(cause: Reason, work: (lease: Lease) => Promise<T>): Promise<T> {
    return this.post(cause, async () => work(await this.seizeLease(cause)));
  }

  /** Does the work between turns, and leaves the agent as it is. A turn that the work queues finds the chat here. */
  betweenTurns<T>(work: (lease: Lease) => Promise<T>): Promise<T> {
    return this.post(null, async () => work(await this.seizeLease("server_changed")));
  }

  /** Gives the chat to the server that needs it for exclusive work. */
  handOver(cause: Reason, nodeId: string): Promise<void> {
    return this.post(cause, async () => {
      const lease = await this.takeLease();
      if (lease) await this.deps.coordinator.release(lease, nodeId);
      this.lease = null;
    });
  }

  /** Applies changed settings to the running agent. An agent that cannot take them, such as a new sandbox, is ended. */
  async applySettings(): Promise<void> {
    const cause = await applySettings(this.deps, this.chatId, this);
    if (cause && this.activity.phase !== "closed") {
      if (!this.run?.putBack()) this.run?.stopFor(cause);
      await this.exclusive("options_changed", async () => {});
    }
    // A change of drive mode may close the agent.
    this.wake();
  }

  windDown(): void {
    if (this.run?.waitsFor) this.run.stop("shutdown");
    this.wake();
  }

  /** Whoever takes the chat next records how its turn ended, since this worker has lost the lease. */
  abandon(): void {
    this.run?.stop("shutdown");
    void this.slot.close("query_failed", "end");
  }

  close(): Promise<void> {
    this.isShuttingDown = true;
    this.run?.stop("shutdown");
    this.wake();
    return this.finished;
  }

  /** A turn that waits for hours must not keep `decide` from following the agent, or from offering its seat. */
  private noteSlotChange(): void {
    const { run, slot } = this;
    const needsDecision = slot.agent?.state.hasNewTurn || slot.state.hasSpareSeat;
    if (needsDecision && run?.waitsFor === "start") run.putBack();
    this.wake();
  }

  private async loop(): Promise<void> {
    await this.notifier.wait();
    while (this.activity.phase !== "closed") {
      try {
        this.notifier.clear();
        const reading = this.mailbox.length > 0 || this.isShuttingDown ? null : await this.read();
        // Nothing is awaited between the decision and the start of its action, so the state cannot change in between.
        await this.perform(decide(this.state, reading?.facts() ?? null), reading);
      } catch (err) {
        this.deps.log.error({ err, chatId: this.chatId }, "could not go on with the chat");
        // Taking the lease anew ends the turn that was left open. A database that was only away ends no live agent.
        if (!(err instanceof Unreachable)) this.lease = null;
        setTimeout(this.wake, limits.storeRetryMs).unref();
        await this.notifier.wait();
      }
    }
  }

  private async read(): Promise<Reading | null> {
    const { deps, chatId, slot } = this;
    const { store, coordinator, hooks } = deps;
    const lease = await this.takeLease();
    if (!lease) return null;
    const context = slot.startedIn || slot.prewarmed ? await readChatContext(store.db, chatId) : null;
    const turn = await readNextTurn(store.db, chatId);
    // A host's tools run in its own process, so no other server could take its turn.
    const mayMove = turn !== undefined && turn.origin !== "host";
    const isAdmitted = !mayMove || (slot.startedIn ? !coordinator.isDraining : await coordinator.admits(turn));
    const fitsHere = (): boolean => isAdmitted && (!mayMove || slot.agent !== null || coordinator.hasRoomFor(turn));
    const facts = (): Facts => ({
      isArchived: Boolean(context?.chat.archived),
      isBatch: context?.project.driveMode === "batch",
      hasLeftFolder: coordinator.isShared && context?.folder !== slot.agent?.bound.folder,
      isPrewarmStale: context !== null && slot.prewarmed?.isStaleIn(context) === true,
      isQueueHeld: this.isServerDraining() || hooks.holdsQueue(chatId),
      isDraining: coordinator.isDraining,
      next: turn ? (fitsHere() ? "here" : "elsewhere") : null,
    });
    return { lease, turn, facts };
  }

  private async perform(action: Action, reading: Reading | null): Promise<void> {
    const { deps, chatId, slot, coming } = this;
    const { agent } = slot;
    switch (action.kind) {
      case "run_job":
        this.activity = { phase: "exclusive" };
        await this.mailbox.shift()?.run();
        this.activity = { phase: "idle" };
        return;
      case "run_turn":
        this.coming = null;
        if (reading?.turn) await this.take(reading.lease, reading.turn, runTurn);
        return;
      case "follow_agent":
        if (!reading || !agent) return;
        slot.reclaimSeat();
        return this.take(reading.lease, await storeAgentTurn(deps, reading.lease, agent), (scope) =>
          followAgentTurn(scope, agent),
        );
      case "prewarm":
        this.coming = null;
        return prewarm(deps, slot, chatId, coming ?? {});
      case "close_agent":
        return slot.close(action.cause);
      case "close_prewarmed":
        return slot.prewarmed?.close();
      case "offer_seat":
        return slot.offerSeat();
      case "sleep":
        return this.notifier.wait();
      case "retire":
        this.activity = { phase: "closed" };
        return this.onRetire(this.lease);
    }
  }

  private async take(lease: Lease, turn: TurnRow, drive: (scope: TurnScope) => Promise<void>): Promise<void> {
    const run = new Run(this.deps, lease, turn);
    this.activity = { phase: "running", run };
    if (this.isShuttingDown) run.stop("shutdown");
    else if (this.mailbox.some((job) => job.interrupts)) run.stop("user");
    try {
      await drive({ deps: this.deps, slot: this.slot, run });
    } catch (error) {
      if (run.turn.status !== "queued") this.lease = null;
      throw error;
    } finally {
      this.activity = { phase: "idle" };
    }
  }

  /** With a cause, the running turn is stopped and the agent closed before the work begins. */
  private post<T>(cause: Reason | null, work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const run = async (): Promise<T> => {
        if (cause) await this.slot.close(cause, "end");
        return work();
      };
      this.mailbox.push({ interrupts: cause !== null, run: () => run().then(resolve, reject) });
      if (cause) this.run?.stop("user");
      this.wake();
    });
  }

  private takeLease(): Promise<Lease | null> {
    return this.keepLease(() => this.deps.coordinator.takeLease(this.chatId));
  }

  private seizeLease(cause: Reason): Promise<Lease> {
    return this.keepLease(() => this.deps.coordinator.seizeLease(this.chatId, cause));
  }

  /** An agent writes under the lease that it was opened with, so it cannot outlive that lease. */
  private async keepLease<Taken extends Lease | null>(take: () => Promise<Taken>): Promise<Lease | Taken> {
    if (this.lease && this.holdsLease) return this.lease;
    await this.slot.close("query_failed", "end");
    const lease = await take();
    this.lease = lease;
    return lease;
  }
}
