import { setImmediate } from "node:timers/promises";
import { SerialQueue } from "../base/serial-queue.ts";
import type { ApprovalAnswer, ApprovalRequest } from "../chat/approval.ts";
import type { BoundSession } from "../chat/binding.ts";
import type { Entry, NewEntry } from "../chat/entry.ts";
import type { Background, Task } from "../chat/event.ts";
import { type Message, textMessage } from "../chat/message.ts";
import { type Model, withoutDate } from "../chat/model.ts";
import { messageOf } from "../chat/problem.ts";
import type { Reason } from "../chat/reasons.ts";
import type { Prompt, TurnError } from "../chat/turn.ts";
import type { Outcome, Runtime, Session, SessionEvent, SessionHost, TurnSettings } from "../runtimes/runtime.ts";
import { withdrawApprovals } from "../store/approvals.ts";
import { updateBinding } from "../store/bindings.ts";
import { readChatRow, updateChat } from "../store/chats.ts";
import { readBranch } from "../store/entries.ts";
import { readFile } from "../store/files.ts";
import type { Lease } from "../store/leases.ts";
import type { Database } from "../store/schema/tables.ts";
import { rememberSession } from "../store/sessions.ts";
import type { Transaction } from "../store/store.ts";
import { readTurnRow, updateOpenTurn } from "../store/turns.ts";
import { type Addition, addToLog } from "./log.ts";
import type { Progress } from "./progress.ts";
import { completePrompt } from "./prompt-files.ts";
import type { Services } from "./services.ts";
import { SteeringFiles } from "./steering-files.ts";
import { ToolCalls, type ToolListener } from "./tool-calls.ts";
import { hasMoved, readTurnContext, type Terms } from "./turn-terms.ts";

type Rules = Omit<TurnSettings, "model">;

/** The attempt that an agent's output belongs to. */
export interface Listener extends ToolListener {
  turnId: string;
  unprompted: boolean;
  progress: Progress;
  summarise: SessionHost["summarise"];
  requesting(): void;
  responding(): void;
  steerWithStoredPrompts(): Promise<void>;
  /** Gives the cause if no further request may be made. */
  afterStep(): Promise<TurnError | undefined>;
  ended(outcome: Outcome): void;
}

/**
 * One live session of one chat: it writes what the session emits to the log, in order, and keeps the binding in step.
 * An agent is never reused, so nothing that a replaced process still sends can reach the chat.
 */
export class Agent {
  background: Background = { type: "background", tasks: [], busy: false };
  /** The runtime has confirmed its session since this start. */
  isConfirmed = false;
  /** How it ended, if it did so by itself. */
  exit: Outcome | null = null;
  /** Those of the last turn that it was given. They also bind what it then goes on to do by itself. */
  terms!: Terms;
  /** Set while the agent has started a turn of its own that nobody listens to yet. Its output waits for that. */
  private endWake: (() => void) | null = null;
  /** Its account has answered, so the provider's cache of the history is now there. */
  wasServed = false;
  private rules: Rules | null = null;
  /** Or settings that were read earlier could be applied after those that narrow them. */
  private readonly applying = new SerialQueue();
  private listener: Listener | null = null;
  /** The model that answers in place of the turn's own, as when a skill names one. */
  private otherModel: string | null = null;
  /** Its turn pays for the background work that goes on after it. */
  private lastListener: Listener | null = null;
  private refusal: TurnError | undefined;
  private steering: SteeringFiles | null = null;
  private session: Session | null = null;
  private handled: Promise<void> = Promise.resolve();
  private readonly toolCalls = new ToolCalls();
  private readonly closed = new AbortController();

  constructor(
    private readonly services: Services,
    private readonly lease: Lease,
    readonly runtime: Runtime,
    public bound: BoundSession,
    /** Output between turns, as from a background subagent, joins the last one. */
    private turnId: string,
    /** Continuity is off, so no binding is kept. */
    readonly isThrowaway: boolean,
    /** Called when it wakes, exits, or ends its background work. */
    private readonly onChange: () => void,
  ) {}

  get isAwake(): boolean {
    return this.endWake !== null;
  }

  get hasExited(): boolean {
    return this.exit !== null;
  }

  async open(start: (host: SessionHost) => Promise<Session>): Promise<Session["written"]> {
    const host: SessionHost = {
      emit: (event) => this.enqueue(event),
      history: () => this.history(),
      readFile: (hash) => this.read((db) => readFile(db, hash)),
      approve: (request, signal) => this.approve(request, signal),
      beforeTool: (call) => this.handled.then(() => this.toolCalls.begin(call)),
      afterTool: (callId) => this.toolCalls.end(callId),
      beforeRequest: () => this.handled.then(() => (this.refusal ? new Promise<void>(() => {}) : undefined)),
      summarise: (extent, signal) => this.handled.then(() => this.listener?.summarise(extent, signal) ?? false),
    };
    this.session = await start(host);
    this.bound = { ...this.bound, transcriptHash: this.session.written.transcriptHash };
    return this.session.written;
  }

  listen(listener: Listener): void {
    this.listener = this.lastListener = listener;
    this.refusal = undefined;
    this.otherModel = null;
    this.toolCalls.listener = listener;
    this.turnId = listener.turnId;
    this.steering = new SteeringFiles(
      async (prompt) => {
        const { store, catalog } = this.services;
        const context = await readTurnContext(store.db, this.terms);
        return completePrompt(this.services, context, catalog.describe(this.bound.model), prompt);
      },
      (prompt) => this.listener === listener && this.session?.steer(prompt),
    );
    this.releaseWake();
  }

  get live(): Session {
    if (!this.session) throw new Error("The agent is not open.");
    return this.session;
  }

  steer(prompt: Prompt): void {
    // One that is not taken in gets a turn of its own.
    this.steering?.offer(prompt).catch((err) => this.services.log.error({ err }, "could not steer the turn"));
  }

  /** Hands the session its turn's present permissions and rules. False if it cannot take them. */
  applySettings(): Promise<boolean> {
    return this.applying.run(async () => {
      const context = await readTurnContext(this.services.store.db, this.terms);
      const { allowRules, denyRules } = context.project;
      // The project that it works in may have been erased since, and its rules with it.
      const kept = hasMoved(this.terms, context) ? (this.rules?.denyRules ?? []) : [];
      this.rules = { permissions: context.permissions, allowRules, denyRules: [...new Set([...kept, ...denyRules])] };
      const model = this.services.catalog.describe(this.bound.model);
      return (await this.session?.apply({ model, ...this.rules })) ?? true;
    });
  }

  /** Readies a live session for another turn. A switch of model may stall, so no change of settings waits for it. */
  async continueOn(model: Model): Promise<boolean> {
    if (model.id !== this.bound.model && this.rules) {
      if (!(await this.live.apply({ model, ...this.rules }))) return false;
      this.bound = { ...this.bound, model: model.id };
    }
    return this.applySettings();
  }

  /** Resolves once all that it has emitted so far is in the log. */
  caughtUp(): Promise<void> {
    return this.handled;
  }

  private async history(): Promise<Entry[]> {
    await this.handled;
    return this.read(async (db) => readBranch(db, (await readChatRow(db, this.lease.chatId)).headId));
  }

  private read<T>(read: (db: Database) => Promise<T>): Promise<T> {
    return this.services.store.readRetrying(this.lease, read);
  }

  saveBinding(db: Database, changes: Partial<BoundSession>): Promise<void> {
    this.bound = { ...this.bound, ...changes };
    const account = this.wasServed ? this.bound.account : undefined;
    return updateBinding(db, this.lease.chatId, this.runtime.id, { session: this.bound, account });
  }

  /** Ends the session, keeps the binding, and records why. Call it once. */
  async close(cause: Reason): Promise<void> {
    this.closed.abort();
    const ending = this.session?.close();
    this.releaseWake();
    await this.handled;
    const { chatId } = this.lease;
    if (this.background.tasks.length > 0 || this.background.busy) {
      this.services.store.publish(chatId, { type: "background", tasks: [], busy: false });
    }
    const record = this.write(async (transaction) => {
      await updateBinding(transaction.db, chatId, this.runtime.id, { closeCause: cause });
      await withdrawApprovals(transaction, chatId);
      const message = noticeOfEndedTasks(this.background.tasks, cause);
      if (message) await addToLog(transaction, { id: this.turnId, chatId }, [{ message }]);
    });
    await Promise.all([record, ending]).finally(() => this.toolCalls.endAll());
    if (this.isThrowaway) await this.runtime.forget(this.bound);
  }

  private write(work: (transaction: Transaction) => Promise<void>): Promise<void> {
    return this.services.store.write(work, { lease: this.lease, retryTransient: true });
  }

  private releaseWake(): void {
    this.endWake?.();
    this.endWake = null;
  }

  private async approve(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer> {
    await this.handled;
    this.listener?.progress.noteOutput();
    const either = AbortSignal.any([signal, this.closed.signal]);
    const answer = await this.services.approvals.ask(this.lease, this.turnId, request, either);
    if (request.kind === "plan") this.terms = await this.read((db) => readTurnRow(db, this.turnId));
    if (answer.decision === "always" || request.kind === "plan") await this.applySettings();
    if (answer.decision !== "deny" && answer.reason) await this.passOnNote();
    return answer;
  }

  /** The note beside an approval was stored as a prompt, of this turn or of one of its own. */
  private async passOnNote(): Promise<void> {
    await this.read(async () => this.listener?.steerWithStoredPrompts());
    this.onChange();
    // Lets the note reach the agent's process ahead of the answer.
    await setImmediate();
  }

  private enqueue(event: SessionEvent): void {
    if (this.closed.signal.aborted) return;
    this.handled = this.handled
      .then(() => (this.hasExited ? undefined : this.handle(event)))
      .catch((err) => {
        // The log now lacks something that the session holds, so the session cannot go on.
        this.services.log.error({ err, chatId: this.lease.chatId }, "could not record the agent's output");
        this.noteExit({
          status: "failed",
          failure: { kind: "other", detail: `its output was not saved: ${messageOf(err)}` },
        });
      });
  }

  private async handle(event: SessionEvent): Promise<void> {
    const { listener } = this;
    switch (event.type) {
      case "confirmed":
        return this.confirm(event.sessionId);
      case "requesting":
        return listener?.requesting();
      case "responding":
        return listener?.responding();
      case "delta":
        return listener?.progress.addDelta(event);
      case "calling":
        return listener?.progress.noteOutput();
      case "usage":
        this.wasServed ||= event.main;
        if (event.main && withoutDate(event.model) !== withoutDate(this.bound.model)) this.otherModel = event.model;
        return this.lastListener?.progress.addUsage(event);
      case "stepped":
        return this.afterStep();
      case "records":
        // Lets the text that came with them reach clients first.
        await setImmediate();
        return this.record(this.steering?.withNotices(event.entries) ?? event.entries, event.transcriptHash);
      case "background":
        this.background = event;
        this.services.store.publish(this.lease.chatId, event);
        return this.onChange();
      case "woke":
        if (listener || this.closed.signal.aborted) return;
        return new Promise((resolve) => {
          this.endWake = resolve;
          this.onChange();
        });
      case "ended":
        // A prompt that was sent just as the agent woke takes in that turn's output, but waits for its own end.
        if (event.unprompted && !listener?.unprompted) return;
        this.listener = null;
        if (!this.refusal || !this.background.busy) return listener?.ended(event.outcome);
        return this.endRefusedWork().finally(() => listener?.ended(event.outcome));
      case "exited":
        return this.noteExit({ status: "failed", failure: { kind: "process", detail: event.detail } });
    }
  }

  private async afterStep(): Promise<void> {
    const { lastListener } = this;
    const refusal = await lastListener?.afterStep();
    if (lastListener !== this.lastListener) return;
    this.refusal = refusal;
    if (!this.listener) await this.endRefusedWork();
  }

  /** Stopping a turn does not reach its subagents in the background, so the session has to end. */
  private async endRefusedWork(): Promise<void> {
    if (!this.refusal) return;
    const { detail, remedy } = this.refusal;
    const message = textMessage("notice", `The agent's background work was stopped. ${detail} ${remedy}`);
    await this.write(async (transaction) => {
      await addToLog(transaction, { id: this.turnId, chatId: this.lease.chatId }, [{ message }]);
    });
    this.noteExit({ status: "failed", failure: { kind: "process", detail } });
  }

  private noteExit(outcome: Outcome): void {
    this.exit = outcome;
    this.listener?.ended(outcome);
    this.onChange();
  }

  /** The causes have done their work once the session that they led to exists. A discarded attempt puts them back. */
  private async confirm(sessionId: string): Promise<void> {
    const replaced = this.bound;
    this.isConfirmed = true;
    await this.write(async ({ db }) => {
      await this.saveBinding(db, { sessionId, confirmed: true });
      await rememberSession(db, this.lease.chatId, this.runtime.id, this.bound);
      if (this.isThrowaway) return;
      await updateBinding(db, this.lease.chatId, this.runtime.id, {
        branchCause: null,
        awayCause: null,
        closeCause: null,
      });
      await updateChat(db, this.lease.chatId, { cause: null });
    });
    if (replaced.sessionId !== sessionId) await this.runtime.forget(replaced);
  }

  private async record(entries: NewEntry[], transcriptHash: string): Promise<void> {
    const progress = this.listener?.progress;
    const turn = { id: this.turnId, chatId: this.lease.chatId };
    // Only with a reply, since an attempt that has none may be made again on the turn's own model.
    const model = entries.some(({ message }) => message?.role === "assistant") && this.otherModel;
    const save = (additions: Addition[]): Promise<void> =>
      this.write(async (transaction) => {
        const added = await addToLog(transaction, turn, additions);
        // With the entries, or a crash would find their text in the drafts as well.
        if (progress) await updateOpenTurn(transaction.db, turn.id, { ...progress.columns(), ...(model && { model }) });
        await this.saveBinding(transaction.db, {
          transcriptHash,
          headId: this.bound.headId && (added.at(-1)?.id ?? null),
        });
      });
    await (progress ? progress.settle(entries, save) : save(entries));
  }
}

/** For the closes that come between turns, and that the user did not ask for. */
function noticeOfEndedTasks(tasks: readonly Task[], cause: Reason): Message | null {
  if (tasks.length === 0 || !["model_selected", "idle_ttl", "capacity", "batch_mode"].includes(cause)) return null;
  const names = tasks.map(({ description }) => description).join("; ");
  return textMessage("notice", `The agent was closed, which ended its background work: ${names}`);
}
