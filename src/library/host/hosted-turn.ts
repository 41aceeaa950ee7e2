import deferred from "p-defer";
import type { ChatEvent } from "../../chat/event.ts";
import type { ToolResultBlock } from "../../chat/message.ts";
import { hasEnded, type Turn } from "../../chat/turn.ts";
import type { Agent } from "../../engine/agent.ts";
import type { Core } from "../../engine/core.ts";
import type { Run } from "../../engine/run.ts";
import { stopTurn } from "../../engine/turns.ts";
import type { ClientTools } from "../../runtimes/client-tools.ts";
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
  /** Set while the host runs tools. */
  private pause: { agent: Agent | null; over: ReturnType<typeof deferred<void>> } | null = null;
  private results: ToolResultBlock[] = [];
  private readonly reader: TurnEventReader;

  constructor(
    private readonly core: Core,
    readonly id: string,
    readonly chatId: string,
    public step: Step,
  ) {
    this.reader = new TurnEventReader(id);
  }

  get run(): Run | null {
    const run = this.core.workers.find(this.chatId)?.run;
    return run?.turn.id === this.id ? run : null;
  }

  hear(event: ChatEvent): void {
    const { step } = this;
    if (event.type === "turn" && event.turn.id === this.id && hasEnded(event.turn)) {
      this.ended = event.turn;
      this.pause?.over.resolve();
      step.over.resolve();
    }
    if (event.type === "approval" && event.approval.status === "pending")
      void answerApproval(this.core, event.approval, step.call);
    const events = this.reader.read(event);
    if (this.pause) return;
    if (event.type === "message" && event.message.turnId === this.id && !event.message.parentCallId)
      step.noteMessage(event.message);
    for (const each of events) step.add(each);
  }

  stop(): void {
    stopTurn(this.core, this.id).catch((err) => this.core.log.error({ err }, "could not stop a host's turn"));
  }

  /** Ends the step, unless the host has brought this result already. */
  async resultOf(callId: string, signal: AbortSignal): Promise<Result> {
    const brought = this.take(callId);
    if (brought) return brought;
    const { run } = this;
    await run?.slot.agent?.caughtUp();
    if (!this.step.awaits(callId)) return refusal("Only the main agent can call this tool.");
    if (run && !run.signal.aborted && !signal.aborted) {
      this.pause ??= { agent: run.slot.agent, over: deferred<void>() };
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
    if (this.pause) this.run?.slot.release();
  }

  /** Hands a waiting agent its results, and starts the next step. False if the agent is no longer there. */
  resume(results: ToolResultBlock[], step: Step): boolean {
    const { run, pause } = this;
    if (!run || run.signal.aborted || !pause?.agent || pause.agent !== run.slot.agent || pause.agent.hasExited)
      return false;
    run.slot.reclaim();
    Object.assign(this, { results, step, pause: null });
    pause.over.resolve();
    return true;
  }

  private take(callId: string): Result | undefined {
    const at = this.results.findIndex((result) => result.callId === callId);
    return at === -1 ? undefined : this.results.splice(at, 1)[0];
  }
}
