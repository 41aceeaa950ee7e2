import type { BoundSession } from "../../chat/binding.ts";
import type { Task } from "../../chat/event.ts";
import { textMessage } from "../../chat/message.ts";
import type { PlanLimit } from "../../chat/payer.ts";
import type { Reason } from "../../chat/reasons.ts";
import type { Runtime } from "../../runtimes/runtime.ts";
import { withdrawApprovals } from "../../store/approvals.ts";
import { updateBinding } from "../../store/bindings.ts";
import { updateChat } from "../../store/chats.ts";
import type { Lease } from "../../store/leases.ts";
import type { Addition } from "../../store/log.ts";
import { addToLog, reportEndedTasks, reportKeptTasks } from "../../store/log.ts";
import { savePlanLimits } from "../../store/plan-limits.ts";
import type { Database } from "../../store/schema/tables.ts";
import { rememberSession } from "../../store/sessions.ts";
import type { Store } from "../../store/store.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { TurnChanges } from "../../store/turns.ts";
import { updateOpenTurn } from "../../store/turns.ts";

/** Writes one session's output to the log, and keeps the session's binding in step with it. */
export class Recorder {
  private session: BoundSession;
  private facts = { isConfirmed: false, wasServed: false };

  constructor(
    private readonly store: Store,
    private readonly lease: Lease,
    private readonly runtime: Runtime,
    bound: BoundSession,
    /** This is false where continuity is off. */
    readonly keepsBinding: boolean,
  ) {
    this.session = bound;
  }

  get bound(): BoundSession {
    return this.session;
  }

  /** Whether the runtime has confirmed its session since this start. */
  get isConfirmed(): boolean {
    return this.facts.isConfirmed;
  }

  /** Whether the session's account has answered, so that the provider's cache of the history is now there. */
  get wasServed(): boolean {
    return this.facts.wasServed;
  }

  noteServed(): void {
    this.facts.wasServed = true;
  }

  /** Changes the binding in memory. The next write stores it. */
  rebind(changes: Partial<BoundSession>): void {
    this.session = { ...this.session, ...changes };
  }

  saveBinding(db: Database, changes: Partial<BoundSession>): Promise<void> {
    this.rebind(changes);
    const account = this.wasServed ? this.session.account : undefined;
    return updateBinding(db, this.lease.chatId, this.runtime.id, { session: this.session, account });
  }

  /** The causes have done their work once the session that they led to exists. An undone attempt puts them back. */
  async confirm(sessionId: string): Promise<void> {
    const { runtime, session: replaced } = this;
    const { chatId } = this.lease;
    this.facts.isConfirmed = true;
    await this.write(async ({ db }) => {
      await this.saveBinding(db, { sessionId, confirmed: true });
      await rememberSession(db, chatId, runtime.id, this.session);
      if (!this.keepsBinding) return;
      await updateBinding(db, chatId, runtime.id, { branchCause: null, awayCause: null, closeCause: null });
      await updateChat(db, chatId, { cause: null });
    });
    if (replaced.sessionId !== sessionId) await runtime.forget(replaced);
  }

  /** The turn's own columns are saved with the entries, so that a crash finds both or neither. */
  record(turnId: string, entries: Addition[], transcriptHash: string, columns?: () => TurnChanges): Promise<void> {
    return this.write(async (transaction) => {
      const added = await addToLog(transaction, { id: turnId, chatId: this.lease.chatId }, entries);
      if (columns) await updateOpenTurn(transaction.db, turnId, columns());
      const headId = this.session.headId && (added.at(-1)?.id ?? null);
      await this.saveBinding(transaction.db, { transcriptHash, headId });
    });
  }

  savePlanLimits(reported: readonly PlanLimit[]): Promise<void> {
    const owner = { provider: this.runtime.id, account: this.session.account };
    return this.write(({ db }) => savePlanLimits(db, owner, reported));
  }

  addNotice(turnId: string, text: string): Promise<void> {
    const turn = { id: turnId, chatId: this.lease.chatId };
    return this.write(async (transaction) => {
      await addToLog(transaction, turn, [{ message: textMessage("notice", text) }]);
    });
  }

  /** Keeps the binding, and records why its process is gone. */
  recordClose(cause: Reason): Promise<void> {
    return this.write(async (transaction) => {
      await updateBinding(transaction.db, this.lease.chatId, this.runtime.id, { closeCause: cause });
      await withdrawApprovals(transaction, this.lease.chatId);
    });
  }

  /** A rewind reports them itself, on the branch that it leads to. */
  async reportEnded(cause: Reason, tasks: readonly Task[]): Promise<void> {
    if (tasks.length === 0 || cause === "branch_diverged") return;
    await this.write((transaction) => reportEndedTasks(transaction, this.lease.chatId, tasks));
  }

  /** Tells the chat which of a closed agent's tasks have ended, and which are among those that go on. */
  async reportTasks(cause: Reason, tasks: readonly Task[], goingOn: readonly Task[]): Promise<void> {
    const kept = tasks.filter((task) => goingOn.some(({ id }) => id === task.id));
    const ended = tasks.filter((task) => !kept.includes(task));
    await this.reportEnded(cause, ended);
    if (kept.length > 0) await this.write((transaction) => reportKeptTasks(transaction, this.lease.chatId, kept));
  }

  private write(work: (transaction: Transaction) => Promise<void>): Promise<void> {
    return this.store.write(work, { lease: this.lease, retryTransient: true });
  }
}
