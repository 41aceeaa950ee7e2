import type { StopReason } from "@agentclientprotocol/sdk";
import deferred, { type DeferredPromise } from "p-defer";
import type { ChatMessage } from "../../chat/entry.ts";
import { textOf } from "../../chat/message.ts";
import { Problem } from "../../chat/problem.ts";
import { hasEnded, type Turn } from "../../chat/turn.ts";
import { outputLimitNotice } from "../../wording/models.ts";

interface OpenPrompt {
  turn: Turn;
  answer: DeferredPromise<StopReason>;
  isCancelled: boolean;
  /** Its last reply ended at the model's output limit. */
  isCutShort?: boolean;
}

/** The editor's prompts that wait for their answer, which says how the turn ended. */
export class OpenPrompts {
  private readonly byTurn = new Map<string, OpenPrompt>();
  /** A subagent's result starts a turn by itself, which an editor takes as a part of the prompt that began the work. */
  private readonly agentTurns = new Set<string>();
  private isBusy = false;

  get turns(): Turn[] {
    return [...this.byTurn.values()].map(({ turn }) => turn);
  }

  has(turnId: string): boolean {
    return this.byTurn.has(turnId);
  }

  add(turn: Turn): Promise<StopReason> {
    const answer = deferred<StopReason>();
    this.byTurn.set(turn.id, { turn, answer, isCancelled: false });
    return answer.promise;
  }

  noteTurn(turn: Turn): void {
    const open = this.byTurn.get(turn.id);
    if (open) open.turn = turn;
    if (turn.origin === "agent") this.agentTurns[hasEnded(turn) ? "delete" : "add"](turn.id);
    this.answerEnded();
  }

  noteMessage({ turnId, role, blocks, parentCallId }: ChatMessage): void {
    const open = this.byTurn.get(turnId);
    if (!open || parentCallId) return;
    if (role === "assistant") open.isCutShort = false;
    if (role === "notice" && textOf(blocks) === outputLimitNotice) open.isCutShort = true;
  }

  noteBackground(isBusy: boolean): void {
    this.isBusy = isBusy;
    this.answerEnded();
  }

  noteCancel(): void {
    for (const open of this.byTurn.values()) open.isCancelled = true;
    this.answerEnded();
  }

  /** Answers every prompt now, since nothing more will be heard of its turn. */
  abandon(problem?: Problem): void {
    for (const { answer, isCancelled } of this.byTurn.values()) {
      if (problem && !isCancelled) answer.reject(problem);
      else answer.resolve("cancelled");
    }
    this.byTurn.clear();
  }

  private answerEnded(): void {
    for (const { turn, answer, isCancelled, isCutShort } of this.byTurn.values()) {
      const isHeld = turn.held === "stop";
      const goesOn = turn.status === "done" && !isCancelled && (this.isBusy || this.agentTurns.size > 0);
      if (goesOn || !(hasEnded(turn) || isHeld)) continue;
      this.byTurn.delete(turn.id);
      if (isCancelled || isHeld || turn.status === "stopped") answer.resolve("cancelled");
      else if (turn.status === "done") answer.resolve(isCutShort ? "max_tokens" : "end_turn");
      else {
        const { detail, remedy } = turn.error ?? {
          detail: `The turn ended as ${turn.status}.`,
          remedy: "Send it again.",
        };
        answer.reject(new Problem("unavailable", detail, remedy));
      }
    }
  }
}
