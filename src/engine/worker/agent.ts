import { setImmediate } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import { SerialQueue } from "../../base/serial-queue.ts";
import type { ApprovalAnswer, ApprovalRequest } from "../../chat/approval.ts";
import type { BoundSession } from "../../chat/binding.ts";
import type { NewEntry } from "../../chat/entry.ts";
import type { Background } from "../../chat/event.ts";
import { noBackground } from "../../chat/event.ts";
import type { Model } from "../../chat/model.ts";
import { withoutDate } from "../../chat/model.ts";
import type { BillingReport } from "../../chat/payer.ts";
import { withReport } from "../../chat/payer.ts";
import type { Reason } from "../../chat/reasons.ts";
import type { Prompt, TurnError } from "../../chat/turn.ts";
import type { CompletedPrompt } from "../../prompts/files.ts";
import { completePrompt, SteeringFiles } from "../../prompts/files.ts";
import { type BackgroundCommands, closeSession } from "../../runtimes/background-commands.ts";
import type { Failure } from "../../runtimes/failure.ts";
import type {
  ChangingCall,
  EngineCallbacks,
  Outcome,
  Runtime,
  ScheduledRetry,
  Session,
  SessionEvent,
} from "../../runtimes/runtime.ts";
import { branchOfChat } from "../../store/branch-reader.ts";
import { readFile } from "../../store/files.ts";
import type { Lease } from "../../store/leases.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { TurnChanges } from "../../store/turns.ts";
import { readTurnRow } from "../../store/turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import type { Terms, TurnRules } from "../../workspace/turn-terms.ts";
import { readTurnContext, readTurnRules } from "../../workspace/turn-terms.ts";
import type { EngineDeps } from "../deps.ts";
import type { AttemptResult } from "./attempt-timer.ts";
import { AttemptTimer, resultOf } from "./attempt-timer.ts";
import type { AttemptTarget } from "./plan.ts";
import { Recorder } from "./recorder.ts";
import type { Run } from "./run.ts";
import type { AgentState } from "./state.ts";

/** The attempt that an agent's output belongs to. It stays after its end, and pays for the background work. */
interface Listener {
  readonly run: Run;
  readonly timer: AttemptTimer;
  readonly steering: SteeringFiles;
  /** This is absent in a turn that the agent started by itself. */
  readonly request?: AgentRequest;
  isOpen: boolean;
  /** The model that answers in place of the turn's own, as when a skill names one. */
  otherModel?: string;
  /** Why no further request may be made. */
  refusal?: TurnError;
}

interface AgentRequest {
  prompt: Prompt | null;
  summarise: EngineCallbacks["summarise"];
}

/**
 * One live session of one chat. It hands the session its prompts, and handles the session's events in order. An agent
 * is never reused, so nothing that a replaced process still sends can reach the chat.
 */
export class Agent {
  readonly runtime: Runtime;
  readonly target: AttemptTarget;
  readonly startedIn: ChatContext;
  readonly recorder: Recorder;
  private readonly lease: Lease;
  private readonly firstTurnId: string;
  private readonly closed = new AbortController();
  /** Without this queue, settings that were read earlier could be applied after those that narrow them. */
  private readonly applying = new SerialQueue();
  /** The turn that saw a call begin is also notified of its end. */
  private readonly openCalls = new Map<string, () => Promise<void>>();
  private session: Session | null = null;
  private listener: Listener | null = null;
  private handled: Promise<void> = Promise.resolve();
  private work: Background = noBackground;
  /** How the session ended, if it did so by itself. */
  private exit: Outcome | null = null;
  /** This is set while the agent has started a turn that nobody follows yet. Its output waits for that. */
  private releaseOutput: (() => void) | null = null;
  private turnTerms: Terms;
  private billing: BillingReport;
  private rules: TurnRules | null = null;

  constructor(
    private readonly deps: EngineDeps,
    { lease, turn }: Run,
    target: AttemptTarget,
    bound: BoundSession,
    private readonly onChange: () => void,
  ) {
    const { runtime, context } = target;
    this.target = target;
    this.runtime = runtime;
    this.startedIn = context;
    this.recorder = new Recorder(deps.store, lease, runtime, bound, context.continuity);
    this.lease = lease;
    this.firstTurnId = turn.id;
    this.turnTerms = turn;
    this.billing = { payer: deps.catalog.providers.get(runtime.id)?.payer };
  }

  get state(): AgentState {
    const { exit, releaseOutput, work, recorder } = this;
    const { keepsBinding } = recorder;
    return { hasExited: exit !== null, hasNewTurn: releaseOutput !== null, isWorking: work.busy, keepsBinding };
  }

  get bound(): BoundSession {
    return this.recorder.bound;
  }

  get background(): Background {
    return this.work;
  }

  get taskControl(): Session["taskControl"] {
    return this.session?.taskControl;
  }

  get refresh(): Session["refresh"] {
    if (this.exit || (this.session?.refreshRunsHooks && !this.openListener)) return undefined;
    return this.session?.refresh?.bind(this.session);
  }

  get isConfirmed(): boolean {
    return this.recorder.isConfirmed;
  }

  /** The terms of the last turn that the agent was given. They also bind what it then does by itself. */
  get terms(): Terms {
    return this.turnTerms;
  }

  async open(start: (engine: EngineCallbacks) => Promise<Session>): Promise<Session["written"]> {
    const never = (): Promise<void> => new Promise(() => {});
    this.session = await start({
      emit: (event) => this.enqueue(event),
      history: () => this.handled.then(() => branchOfChat((read) => this.read(read), this.lease.chatId)),
      readFile: (hash) => this.read((db) => readFile(db, hash)),
      approve: (request, signal) => this.approve(request, signal),
      beforeTool: (call) => this.handled.then(() => this.beginCall(call)),
      afterTool: (callId) => this.endCall(callId),
      beforeRequest: () => this.handled.then(() => (this.listener?.refusal ? never() : undefined)),
      beforeRetry: (failure, scheduled) => this.beforeRetry(failure, scheduled),
      summarise: (...request) => this.handled.then(() => this.openListener?.request?.summarise(...request) ?? false),
    });
    this.recorder.rebind({ transcriptHash: this.session.written.transcriptHash });
    // The settings may have been narrowed while the session opened.
    await this.applySettings();
    return this.session.written;
  }

  /** Sends the prompt, or without one follows the turn that the agent has started, and waits for the end. */
  async answer(run: Run, request?: AgentRequest): Promise<AttemptResult> {
    if (this.exit) return resultOf(this.exit);
    const { store, catalog, log } = this.deps;
    const complete = async (prompt: Prompt): Promise<CompletedPrompt> => {
      const context = await readTurnContext(store.db, this.terms);
      return completePrompt(this.deps, context, catalog.describe(this.bound.model), prompt);
    };
    const steering = new SteeringFiles(complete, (prompt) => listener.isOpen && this.session?.steer(prompt));
    const listener: Listener = { run, request, steering, timer: new AttemptTimer(this, this.deps), isOpen: true };
    this.listener = listener;
    run.progress.billing = this.billing;
    run.enterFolder(this.bound.folder);
    this.resumeOutput();
    return listener.timer.wait(run.signal, async () => {
      const cache = request && run.context ? await this.deps.hooks.cacheFor(run.context, run.turn) : undefined;
      if (request) await this.session?.send(request.prompt, cache);
      // A prompt that is not taken in gets a turn of its own.
      run.followSteering((prompt) =>
        steering.offer(prompt).catch((err) => log.error({ err }, "could not steer the turn")),
      );
    });
  }

  interrupt(): void {
    this.session?.interrupt();
  }

  caughtUp(): Promise<void> {
    return this.handled;
  }

  adoptTerms(terms: Terms): void {
    this.turnTerms = terms;
  }

  /** Hands the session its turn's present permissions and rules. Gives false if it cannot take them. */
  applySettings(): Promise<boolean> {
    return this.applying.run(async () => {
      this.rules = await readTurnRules(this.deps.store.db, this.terms, this.rules);
      const model = this.deps.catalog.describe(this.bound.model);
      return (await this.session?.apply({ model, ...this.rules })) ?? true;
    });
  }

  async needsRestart(prompt: Prompt | undefined, model: Model): Promise<boolean> {
    return (prompt && (await this.session?.needsRestart?.(prompt, model))) ?? false;
  }

  /** Readies the session for another turn. A switch of model may stall, so no change of settings waits for it. */
  async continueOn(model: Model): Promise<boolean> {
    if (model.id !== this.bound.model && this.rules) {
      if (!(await this.session?.apply({ model, ...this.rules }))) return false;
      this.recorder.rebind({ model: model.id });
    }
    return this.applySettings();
  }

  /** Ends the session, keeps the binding, and records why. `newOwner` takes its commands. Only the slot calls it, and once. */
  async close(cause: Reason, newOwner: BackgroundCommands | null): Promise<void> {
    this.closed.abort();
    const ending = closeSession(this.session, this.exit ? null : newOwner, this.work.tasks);
    this.resumeOutput();
    await this.handled;
    const reported = ending.then(() => this.recorder.reportTasks(cause, this.work.tasks, newOwner?.tasks ?? []));
    await Promise.all([this.recorder.recordClose(cause), reported]).finally(async () => {
      for (const callId of [...this.openCalls.keys()]) await this.endCall(callId);
    });
    if (!this.recorder.keepsBinding) await this.runtime.forget(this.bound);
  }

  /** Output between turns, as from a background subagent, joins the last turn. */
  private get turnId(): string {
    return this.listener?.run.turn.id ?? this.firstTurnId;
  }

  private get openListener(): Listener | undefined {
    return this.listener?.isOpen ? this.listener : undefined;
  }

  private enqueue(event: SessionEvent): void {
    if (this.closed.signal.aborted) return;
    this.handled = this.handled
      .then(() => (this.exit ? undefined : this.handle(event)))
      .catch((err) => {
        // The log now lacks something that the session holds, so the session cannot go on.
        this.deps.log.error({ err, chatId: this.lease.chatId }, "could not record the agent's output");
        this.noteExit({ kind: "other", detail: `its output was not saved: ${messageOf(err)}` });
      });
  }

  private async handle(event: SessionEvent): Promise<void> {
    const { listener, openListener: open } = this;
    switch (event.type) {
      case "confirmed":
        return this.recorder.confirm(event.sessionId);
      case "requesting":
        open?.run.progress.requests.noteStart();
        return event.isTimed ? undefined : open?.timer.noteRequest();
      case "responding":
        return open?.timer.noteResponse();
      case "delta":
        return open?.run.progress.addDelta(event);
      case "calling":
        return open?.run.progress.noteCall();
      case "discarded":
        return open?.run.discardReply();
      case "usage":
        if (event.main) this.recorder.noteServed();
        if (listener && event.main && withoutDate(event.model) !== withoutDate(this.bound.model))
          listener.otherModel = event.model;
        return listener?.run.progress.addUsage(event);
      case "billing":
        this.billing = withReport(this.billing, event);
        if (listener) listener.run.progress.billing = this.billing;
        return event.limits?.length ? this.recorder.savePlanLimits(event.limits) : undefined;
      case "stepped":
        await listener?.run.afterStep();
        if (!listener || listener !== this.listener) return;
        listener.refusal = listener.run.refusal;
        return listener.isOpen ? undefined : this.endRefusedWork(listener);
      case "records":
        // The text that came with the records reaches clients first.
        await setImmediate();
        return this.record(event.entries, event.transcriptHash);
      case "background":
        this.work = event;
        return this.onChange();
      case "woke":
        if (open || this.closed.signal.aborted) return;
        return new Promise((resolve) => {
          this.releaseOutput = resolve;
          this.onChange();
        });
      case "ended":
        // A prompt that was sent just as the agent woke takes in that turn's output, but waits for its own end.
        if (!open || (event.unprompted && open.request)) return;
        open.isOpen = false;
        if (!this.work.busy) return open.timer.end(event.outcome);
        return this.endRefusedWork(open).finally(() => open.timer.end(event.outcome));
      case "exited":
        return this.noteExit({ kind: "process", detail: event.detail });
    }
  }

  private record(emitted: NewEntry[], transcriptHash: string): Promise<void> {
    const { recorder, turnId, openListener: open } = this;
    const entries = this.listener?.steering.withNotices(emitted) ?? emitted;
    if (!open) return recorder.record(turnId, entries, transcriptHash);
    const { progress } = open.run;
    // The model is stored only with a reply, since an attempt that has none may be made again on the turn's own model.
    const model = entries.some(({ message }) => message?.role === "assistant") ? open.otherModel : undefined;
    const columns = (): TurnChanges => ({ ...progress.columns(), model });
    return progress.settle(entries, (additions) => recorder.record(turnId, additions, transcriptHash, columns));
  }

  private async approve(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer> {
    await this.handled;
    this.openListener?.run.progress.noteOutput();
    const either = AbortSignal.any([signal, this.closed.signal]);
    const answer = await this.deps.approvals.request(this.lease, this.turnId, request, either);
    if (request.kind === "plan") this.adoptTerms(await this.read((db) => readTurnRow(db, this.turnId)));
    if (answer.decision === "always" || request.kind === "plan") await this.applySettings();
    if (answer.decision === "deny" || !answer.reason) return answer;
    // The note beside the approval was stored as a prompt, of this turn or of one of its own.
    await this.read(async () => this.openListener?.run.steerWithStoredPrompts());
    this.onChange();
    // The note reaches the agent's process ahead of the answer.
    await setImmediate();
    return answer;
  }

  /** The decision takes its place among the events, so that the next reply's text comes after the discarded one's. */
  private async beforeRetry(failure: Failure, scheduled?: ScheduledRetry): Promise<boolean> {
    const begun = this.handled.then(async () => {
      const { run, timer } = this.openListener ?? {};
      if (!run || this.closed.signal.aborted) return null;
      // A host has been handed what the reply showed, and cannot give it back.
      if (run.turn.origin === "host" && run.progress.isMidReply) return null;
      const pauseMs = await run.backoff.pauseAfter(failure, scheduled);
      if (pauseMs === null) return null;
      timer?.notePause(pauseMs);
      return run.backoff.begin(failure, pauseMs, scheduled);
    });
    this.handled = begun.then(
      () => {},
      () => {},
    );
    return begun.then((wait) => wait?.() ?? false).catch(() => false);
  }

  private async beginCall(call: ChangingCall): Promise<void> {
    const run = this.listener?.run;
    if (run) this.openCalls.set(call.id, () => run.afterTool(call));
    await run?.beforeTool(call);
  }

  private async endCall(callId: string): Promise<void> {
    const end = this.openCalls.get(callId);
    this.openCalls.delete(callId);
    await end?.();
  }

  /** Stopping a turn does not reach its subagents in the background, so the session has to end. */
  private async endRefusedWork({ refusal }: Listener): Promise<void> {
    if (!refusal) return;
    const { detail, remedy } = refusal;
    await this.recorder.addNotice(this.turnId, `The agent's background work was stopped. ${detail} ${remedy}`);
    this.noteExit({ kind: "process", detail });
  }

  private noteExit(failure: Failure): void {
    this.exit = { status: "failed", failure };
    this.openListener?.timer.end(this.exit);
    this.onChange();
  }

  private resumeOutput(): void {
    this.releaseOutput?.();
    this.releaseOutput = null;
  }

  private read<T>(read: (db: Database) => Promise<T>): Promise<T> {
    return this.deps.store.readRetrying(this.lease, read);
  }
}
