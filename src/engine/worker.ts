import type { LiveEvent } from "../chat/event.ts";
import { limits } from "../chat/limits.ts";
import { notFound, Problem } from "../chat/problem.ts";
import type { Reason } from "../chat/reasons.ts";
import type { TurnError } from "../chat/turn.ts";
import { chatExists } from "../store/chats.ts";
import { type Lease, takeLease } from "../store/leases.ts";
import { readNextTurn } from "../store/queue.ts";
import { Unreachable } from "../store/trouble.ts";
import { readTurnRow } from "../store/turns.ts";
import type { Agent } from "./agent.ts";
import { AgentSlot } from "./agent-slot.ts";
import type { Cluster } from "./cluster.ts";
import { prepareAgent, tendStandby } from "./prepare.ts";
import { interruptRunningTurns } from "./recover.ts";
import { Run } from "./run.ts";
import type { Services } from "./services.ts";
import { type ChatContext, readChatContext } from "./setting.ts";
import { hasLostTrust } from "./trust.ts";
import { type Ending, finishTurn } from "./turn-end.ts";
import { errorOfException } from "./turn-errors.ts";
import { TurnRun } from "./turn-run.ts";
import { readTurnContext } from "./turn-terms.ts";
import { followWakeTurn, startWakeTurn } from "./wake-run.ts";

/** A chat's one writer. It holds the lease, and does one thing at a time: a turn, or a change between turns. */
export class Worker {
  readonly slot: AgentSlot;
  run: Run | null = null;
  private lease: Lease | null = null;
  private tail: Promise<unknown> = Promise.resolve();
  private jobs = 0;
  private holds = 0;
  private isStepDue = false;
  private isPrepareDue = false;
  private isClosed = false;

  constructor(
    private readonly services: Services,
    private readonly chatId: string,
    /** Called when it has neither work nor an agent. */
    private readonly retire: (lease: Lease | null) => void,
  ) {
    this.slot = new AgentSlot(services, () => this.wake());
  }

  get holdsLease(): boolean {
    return this.lease !== null && !this.lease.lost?.aborted;
  }

  /** Has it look for work. */
  wake(): void {
    if (this.isStepDue || this.isClosed) return;
    this.isStepDue = true;
    this.enqueue(() => this.step()).catch((err) => {
      // The store failed, as on a full disk. The next step starts by ending the turn that this one left open.
      this.services.log.error({ err, chatId: this.chatId }, "could not go on with the chat");
      // A database that was merely away is no reason to end a live agent.
      if (!(err instanceof Unreachable)) this.lease = null;
      setTimeout(() => this.wake(), limits.storeRetryMs).unref();
    });
  }

  /** Has it start the next turn's process, as soon as it has nothing else to do. */
  prepare(): void {
    this.isPrepareDue = true;
    this.wake();
  }

  /** Stops the running turn and closes the agent, then does the work before any other turn starts. */
  hold<T>(cause: Reason, work: (lease: Lease) => Promise<T>): Promise<T> {
    return this.interpose(cause, async () => work(await this.seizeLease(cause)));
  }

  /** Does the work between turns, and leaves the agent as it is. A turn that the work queues finds the chat here. */
  between<T>(work: (lease: Lease) => Promise<T>): Promise<T> {
    return this.enqueue(async () => work(await this.seizeLease("server_changed")).finally(() => this.wake()));
  }

  /** Gives the chat to the server that needs to `hold` it. */
  handOver(cause: Reason, nodeId: string): Promise<void> {
    return this.interpose(cause, async () => {
      const lease = await this.takeLease();
      if (lease) await this.services.cluster?.release(lease, nodeId);
      this.lease = null;
    });
  }

  /** False if it is not running that turn. */
  stopTurn(id: string): boolean {
    if (this.run?.turn.id === id) this.run.stop("user");
    return this.run?.turn.id === id;
  }

  /** Its server drains. A turn that waits for an account goes back to the queue, and an idle agent is closed. */
  windDown(): void {
    if (this.run?.isWaiting) this.run.stop("shutdown");
    this.wake();
  }

  /** Its lease is lost. Whoever takes the chat next records how the turn ended. */
  abandon(): void {
    this.run?.stop("shutdown");
    void this.slot.closeAgent("query_failed");
  }

  /** Applies changed settings to the running agent. One that cannot take them, such as a new sandbox, is ended. */
  async applySettings(): Promise<void> {
    const { slot, chatId } = this;
    if (!slot.agent && !this.run) return;
    const { db } = this.services.store;
    await this.rereadPermissions();
    const terms = this.run ? this.run.turn.startedAt && this.run.turn : slot.agent?.terms;
    const { project } = await (terms ? readTurnContext(db, terms) : readChatContext(db, chatId));
    if (project.sandbox && slot.isAtLarge)
      return this.endAgent({
        detail: "The project's sandbox was switched on.",
        remedy: "Ask the agent to go on inside it.",
      });
    if (slot.trustedProjectId && (await hasLostTrust(db, slot.trustedProjectId)))
      return this.endAgent({
        detail: "The folder is no longer trusted.",
        remedy: "Ask the agent to go on without its setup.",
      });
    const { agent } = slot;
    if (agent && !(await agent.applySettings()) && slot.agent === agent && !agent.hasExited)
      await this.endAgent({ detail: "The agent did not take the changed settings.", remedy: "Ask it to go on." });
  }

  /** Narrowing a trigger changes the turn's own permissions, of which the run and its agent hold a copy. */
  private async rereadPermissions(): Promise<void> {
    const { run, slot } = this;
    if (!run) return;
    const { permissions } = await readTurnRow(this.services.store.db, run.turn.id);
    run.turn = { ...run.turn, permissions };
    if (this.run === run && run.turn.startedAt && slot.agent) slot.agent.terms = { ...slot.agent.terms, permissions };
  }

  private endAgent(cause: TurnError): Promise<void> {
    this.run?.stopFor(cause);
    return this.hold("options_changed", async () => {});
  }

  /** What is streaming or running in the background now, for a client that joins. */
  liveEvents(): LiveEvent[] {
    const background = this.slot.agent?.background;
    const isAtWork = background && (background.busy || background.tasks.length > 0);
    return [...(this.run?.progress.replay() ?? []), ...(isAtWork ? [background] : [])];
  }

  close(): Promise<void> {
    this.isClosed = true;
    this.run?.stop("shutdown");
    return this.enqueue(async () => {
      await this.slot.closeAgent("session_shutdown");
      this.slot.release();
    });
  }

  private interpose<T>(cause: Reason, work: () => Promise<T>): Promise<T> {
    this.holds++;
    this.run?.stop("user");
    return this.enqueue(async () => {
      try {
        await this.slot.closeAgent(cause);
        return await work();
      } finally {
        this.holds--;
        this.wake();
      }
    });
  }

  private enqueue<T>(job: () => Promise<T>): Promise<T> {
    this.jobs++;
    const result = this.tail.then(job).finally(() => this.jobs--);
    this.tail = result.then(
      () => {
        if (this.jobs > 0 || !this.slot.isEmpty) return;
        // A late wake must not make it a second writer beside its successor.
        this.isClosed = true;
        this.retire(this.lease);
      },
      () => {},
    );
    return result;
  }

  /**
   * Whatever still counts as running under an older lease has lost its writer. Null if the chat is erased, or another
   * server holds it and there is no `cause` to take it from there.
   */
  private async takeLease(cause?: Reason): Promise<Lease | null> {
    if (this.holdsLease) return this.lease;
    const { chatId, services } = this;
    const { store, cluster } = services;
    await this.slot.closeAgent("query_failed");
    if (cluster) this.lease = await (cause ? cluster.seizeLease(chatId, cause) : cluster.takeLease(chatId));
    else {
      this.lease = await store.write(async (transaction) => {
        if (!(await chatExists(transaction.db, chatId))) return null;
        await interruptRunningTurns(transaction, chatId);
        return takeLease(transaction.db, chatId);
      });
    }
    return this.lease;
  }

  private async seizeLease(cause: Reason): Promise<Lease> {
    const lease = await this.takeLease(cause);
    if (!lease) throw notFound("chat", this.chatId);
    return lease;
  }

  private async step(): Promise<void> {
    this.isStepDue = false;
    const { slot, services, chatId } = this;
    const { cluster } = services;
    const lease = await this.takeLease();
    if (!lease) return;
    await this.tendAgent();
    const next = await readNextTurn(services.store.db, chatId);
    // A host's tools run in its own process, so no other server could take its turn.
    const isShared = cluster && next && next.origin !== "host";
    const isAdmitted = !isShared || (slot.agent ? !cluster.isDraining : await cluster.admits(next));
    if (this.holds > 0 || this.isClosed) return;
    if (slot.agent?.isAwake) return this.followAgent(lease, slot.agent);
    if (services.hooks.some((hook) => hook.holdsQueue?.(chatId))) return;
    // With nothing left in its slot it retires, which frees the chat for another server.
    const lacksRoom = isShared && !slot.agent && !cluster.hasRoomFor(next);
    if (!isAdmitted || lacksRoom || (!next && cluster?.isDraining)) return slot.standby?.closeAgent();
    const { isPrepareDue } = this;
    this.isPrepareDue = false;
    if (next) await this.take(new Run(services, slot, lease, next), (run) => new TurnRun(run).tryUntilKept());
    else if (isPrepareDue) await prepareAgent(services, slot, chatId);
  }

  private async followAgent(lease: Lease, agent: Agent): Promise<void> {
    const { slot, services, chatId } = this;
    slot.reclaim();
    const turn = await services.store.write((transaction) => startWakeTurn(transaction, chatId, agent), {
      lease,
      retryTransient: true,
    });
    await this.take(new Run(services, slot, lease, turn), (run) => followWakeTurn(run, agent));
  }

  private async take(run: Run, drive: (run: Run) => Promise<Ending | null>): Promise<void> {
    this.run = run;
    if (this.isClosed || this.holds > 0) run.stop(this.isClosed ? "shutdown" : "user");
    try {
      const ending = await drive(run).catch((err): Ending => {
        // It has not begun, so it can wait for the database.
        if (run.turn.status === "queued" && err instanceof Unreachable) throw err;
        if (!(err instanceof Problem)) this.services.log.error({ err, turnId: run.turn.id }, "the turn threw");
        return { status: "failed", error: errorOfException(err), closeCause: "query_failed" };
      });
      if (ending) await finishTurn(run, ending);
    } catch (error) {
      if (run.turn.status !== "queued") this.lease = null;
      throw error;
    } finally {
      run.isOver = true;
      this.run = null;
    }
    this.wake();
  }

  /** Between turns: closes an agent that is not to be kept, and offers its seat to the pool. */
  private async tendAgent(): Promise<void> {
    const { agent } = this.slot;
    const cause =
      agent && whyClose(agent, await readChatContext(this.services.store.db, this.chatId), this.services.cluster);
    if (cause) await this.slot.closeAgent(cause);
    await tendStandby(this.services, this.slot);
    if (!this.slot.agent?.isAwake) this.slot.release();
  }
}

function whyClose(agent: Agent, { chat, project, folder }: ChatContext, cluster?: Cluster): Reason | null {
  if (agent.hasExited) return "query_failed";
  if (agent.isAwake || agent.background.busy) return null;
  if (chat.archived || cluster?.isDraining) return "session_shutdown";
  // Perhaps only another server can see the new one.
  if (cluster && folder !== agent.bound.folder) return "folder_changed";
  if (agent.isThrowaway) return "resume_mode_off";
  return project.driveMode === "batch" ? "batch_mode" : null;
}
