import deferred from "p-defer";
import { limits } from "../../chat/limits.ts";
import type { Prompt } from "../../chat/turn.ts";
import { commandOf } from "../../continuity/context.ts";
import { classifyApiError, detailOf, type Failure, type FailureKind } from "../failure.ts";
import type { EngineCallbacks, Outcome, SessionEvent } from "../runtime.ts";
import { inputOf, messageItem } from "./content.ts";
import { TurnRecord } from "./mirror.ts";
import type { Notification, Turn, TurnError, UserInput } from "./protocol.ts";
import { messageOfBody, type Refusals } from "./refusals.ts";
import type { Thread } from "./thread.ts";

interface TurnDeps {
  thread: Thread;
  signal: AbortSignal;
  refusals: Refusals;
  readFile: EngineCallbacks["readFile"];
  beforeRetry: EngineCallbacks["beforeRetry"];
  emit(event: SessionEvent): void;
}

/** Runs one prompt on a thread. */
export class RunningTurn {
  readonly record = new TurnRecord();
  private readonly started = deferred<string>();
  private ended = deferred<Turn>();
  /** Steering prompts are sent one after another, once the turn has an id. */
  private steering: Promise<unknown> = this.started.promise;
  private id: string | null = null;
  /** One of the user's hooks kept a prompt from the model, with these words. */
  private hookRefusal: string | undefined;

  constructor(private readonly deps: TurnDeps) {
    deps.thread.mirror.turn = this.record;
  }

  async run(prompt: Prompt | null): Promise<Outcome> {
    const { thread } = this.deps;
    // Codex sends no notification for a call that runs no command, so the thread is polled.
    const reading = setInterval(() => thread.reader.read(), limits.threadReadMs).unref();
    void thread.server.exited.then(() => clearInterval(reading));
    try {
      if (prompt && commandOf(prompt.text) === "compact") {
        this.record.compacting = "requested";
        return await this.outcomeOf("thread/compact/start", {});
      }
      let outcome = await this.outcomeOf("turn/start", { input: prompt ? await this.inputOf(prompt, true) : [] });
      // A steering prompt that comes at the very end is recorded, but not answered.
      while (outcome.status === "done" && this.record.hasOutput && this.record.unanswered === "prompt") {
        this.record.unanswered = null;
        outcome = await this.outcomeOf("turn/start", { input: [] });
      }
      return outcome;
    } finally {
      clearInterval(reading);
    }
  }

  steer(prompt: Prompt): void {
    const { thread, signal } = this.deps;
    this.steering = this.steering.then(async () => {
      if (this.id === null || signal.aborted) return;
      const params = { expectedTurnId: this.id, input: await this.inputOf(prompt, false) };
      // If the turn has already ended, the prompt gets a turn of its own.
      await thread.request("turn/steer", params).catch(() => this.record.forget(prompt));
    });
  }

  /** If Codex does not answer, the engine closes the session. */
  interrupt(): void {
    if (this.id !== null) this.deps.thread.request("turn/interrupt", { turnId: this.id }).catch(() => {});
  }

  handleNotification(notification: Notification): void {
    const { emit, signal } = this.deps;
    const { record } = this;
    switch (notification.method) {
      case "turn/started":
        this.id = notification.params.turn.id;
        this.started.resolve(this.id);
        if (signal.aborted) this.interrupt();
        break;
      case "turn/completed":
        this.id = null;
        this.ended.resolve(notification.params.turn);
        break;
      case "item/started": {
        const { type } = notification.params.item;
        if (type === "contextCompaction") record.compacting ??= "needed";
        if (type !== "userMessage") emit({ type: "responding" });
        break;
      }
      case "item/agentMessage/delta":
        record.drafts.add(notification.params.itemId, "text", notification.params.delta).forEach(emit);
        break;
      case "item/reasoning/summaryTextDelta": {
        const { itemId, delta, summaryIndex } = notification.params;
        record.drafts.add(itemId, "thinking", delta, summaryIndex).forEach(emit);
        break;
      }
      case "hook/completed": {
        const { eventName, status, entries } = notification.params.run;
        if (["userPromptSubmit", "sessionStart"].includes(eventName) && ["blocked", "stopped"].includes(status))
          this.hookRefusal = entries.map(({ text }) => text).join(" ");
        break;
      }
      // This notification comes when a step's tools have run.
      case "thread/tokenUsage/updated":
        if (!record.compacting && !signal.aborted) emit({ type: "requesting" });
    }
  }

  private inputOf(prompt: Prompt, isInLog: boolean): Promise<UserInput[]> {
    this.record.awaited.push({ prompt, isInLog });
    return inputOf([...prompt.files, { type: "text", text: prompt.text }], this.deps.readFile);
  }

  /** Codex ends its turn at a failed request. One more with no input makes that request again, and adds no message. */
  private async outcomeOf(method: string, params: object): Promise<Outcome> {
    const { refusals, beforeRetry, emit } = this.deps;
    const { record } = this;
    let outcome = await this.runOnce(method, params);
    while (outcome.status === "failed") {
      const failure = refusals.explain(outcome.failure);
      // The API refuses reasoning that no reply follows, and only writing the thread anew takes that out.
      const canGoOn = record.unanswered !== "reasoning" && !record.awaited.some(({ isInLog }) => isInLog);
      if (!canGoOn || !(await beforeRetry(failure))) return { status: "failed", failure };
      record.drafts.discard();
      emit({ type: "requesting" });
      outcome = await this.runOnce(method, "input" in params ? { input: [] } : params);
    }
    return outcome;
  }

  private async runOnce(method: string, params: object): Promise<Outcome> {
    const { mirror, reader, billing } = this.deps.thread;
    this.ended = deferred<Turn>();
    await this.deps.thread.request(method, params);
    const { id, status, error } = await this.ended.promise;
    await this.steering;
    const isWhole = await reader.readUntil(() => mirror.endedTurnId === id);
    if (status === "failed") return { status, failure: billing.explain(failureOfTurn(error)) };
    if (status === "interrupted") return { status: "stopped", clean: isWhole && (await this.cleanUpAfterStop()) };
    if (isWhole && !this.record.awaited.some(({ isInLog }) => isInLog))
      return { status: "done", reply: this.record.reply };
    if (this.hookRefusal !== undefined) {
      mirror.recordRefusedPrompt();
      const detail = detailOf(`one of your Codex hooks refused the prompt. ${this.hookRefusal}`);
      return { status: "failed", failure: { kind: "other", detail, remedy: "Change the prompt, or the hook." } };
    }
    return { status: "failed", failure: { kind: "attribution", detail: "Codex did not write the turn to its thread" } };
  }

  /**
   * After a stop, Codex lets its commands run on and forgets the unfinished reply. Resolves with false if the thread
   * cannot be used again.
   */
  private async cleanUpAfterStop(): Promise<boolean> {
    const { thread } = this.deps;
    const { awaited, unanswered, drafts, compacting } = this.record;
    if (awaited.length > 0 || unanswered === "reasoning" || compacting) return false;
    await thread.request("thread/backgroundTerminals/clean");
    const text = drafts.stop().toWellFormed();
    if (!text.trim()) return true;
    await thread.inject(messageItem("assistant", text));
    return thread.reader.readUntil(() => this.record.reply === text);
  }
}

const kinds: Record<string, FailureKind> = {
  contextWindowExceeded: "too_long",
  usageLimitExceeded: "billing",
  apiKeySpendLimitExceeded: "billing",
  projectSpendLimitExceeded: "billing",
  organizationSpendLimitExceeded: "billing",
  rateLimitExceeded: "limit",
  serverOverloaded: "overload",
  flexUnavailable: "overload",
  policyCapacityUnavailable: "overload",
  internalServerError: "overload",
  unauthorized: "authentication",
};

const aboutHistory = /encrypted|reasoning' item|of type 'reasoning'|tool (call|output)|call_id|input\[/i;

export function failureOfTurn(error: TurnError | null): Failure {
  const { message = "", additionalDetails, codexErrorInfo: info } = error ?? {};
  const text = [message, additionalDetails ?? []].flat().join(" ");
  // For a refused request, Codex passes on the API's whole answer.
  const detail = detailOf(messageOfBody(message) ?? text);
  if (info && typeof info === "object")
    return { kind: classifyApiError(Object.values(info)[0]?.httpStatusCode ?? null, text), detail };
  const named = kinds[info ?? ""];
  if (named) return { kind: named, detail };
  if (/^(stream disconnected|request timed out)/.test(message)) return { kind: "connection", detail };
  return { kind: aboutHistory.test(text) ? "rejected" : classifyApiError(400, text), detail };
}
