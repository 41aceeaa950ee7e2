import deferred, { type DeferredPromise } from "p-defer";
import type { ChatEvent } from "../../chat/event.ts";
import type { ToolResultBlock } from "../../chat/message.ts";
import { hasEnded, type Turn } from "../../chat/turn.ts";
import type { PausedTurn } from "../../engine/index.ts";
import type { ClientTools } from "../../runtimes/client-tools.ts";
import type { LibraryDeps } from "../deps.ts";
import { TurnEventReader } from "../turn-events.ts";
import { answerApproval, whenAborted } from "../turn-options.ts";
import type { Step } from "./step.ts";

type Result = Awaited<ReturnType<ClientTools["resultOf"]>>;

const refusal = (text: string): Result => ({ content: [{ type: "text", text }], isError: true });

/** A turn that a host started. It stays open while the host runs tools, so it may span several of the host's calls. */
export class HostedTurn {
  ended: Turn | null = null;
  /** The turn as it stood when the host was last answered. */
  reported: Turn | null = null;
  /** It is set while the host runs tools. */
  private pause: { turn: PausedTurn; over: DeferredPromise<void> } | null = null;
  private results: ToolResultBlock[] = [];
  private readonly reader: TurnEventReader;

  constructor(
    private readonly deps: LibraryDeps,
    readonly id: string,
    readonly chatId: string,
    public step: Step,
  ) {
    this.reader = new TurnEventReader(id);
  }

  handle(event: ChatEvent): void {
    const { step } = this;
    if (event.type === "turn" && event.turn.id === this.id && hasEnded(event.turn)) {
      this.ended = event.turn;
      this.pause?.over.resolve();
      step.over.resolve();
    }
    if (event.type === "approval" && event.approval.status === "pending")
      void answerApproval(this.deps, event.approval, step.call);
    const events = this.reader.read(event);
    if (this.pause) return;
    if (event.type === "message" && event.message.turnId === this.id && !event.message.parentCallId)
      step.noteMessage(event.message);
    for (const each of events) step.add(each);
  }

  stop(): void {
    this.deps.engine.turns.stop(this.id).catch((err) => this.deps.log.error({ err }, "could not stop a host's turn"));
  }

  /** Ends the step, unless the host has brought this result already. */
  async resultOf(callId: string, signal: AbortSignal): Promise<Result> {
    const brought = this.take(callId);
    if (brought) return brought;
    const turn = await this.deps.control.pause(this);
    if (!this.step.awaits(callId)) return refusal("Only the main agent can call this tool.");
    if (turn && !signal.aborted) {
      this.pause ??= { turn, over: deferred<void>() };
      const { over } = this.pause;
      this.step.over.resolve();
      const stopListening = whenAborted(signal, over.resolve);
      await over.promise.finally(stopListening);
    }
    const result = this.take(callId);
    // The pool has closed the agent, or its process has died.
    if (!result && this.pause && !this.ended) this.stop();
    return result ?? refusal("The turn ended before this call's result came.");
  }

  /** A host may never come back, so the pool may close an agent that waits for it like any that is idle. */
  rest(): void {
    this.pause?.turn.offerSeat();
  }

  /** Hands a waiting agent its results, and starts the next step. Returns false if the agent is no longer there. */
  resume(results: ToolResultBlock[], step: Step): boolean {
    const { pause } = this;
    if (!pause?.turn.resume()) return false;
    Object.assign(this, { results, step, pause: null });
    pause.over.resolve();
    return true;
  }

  private take(callId: string): Result | undefined {
    const at = this.results.findIndex((result) => result.callId === callId);
    return at === -1 ? undefined : this.results.splice(at, 1)[0];
  }
}
