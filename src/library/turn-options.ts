import { messageOf } from "../base/errors.ts";
import { type Approval, ApprovalAnswer } from "../chat/approval.ts";
import { Problem, parse } from "../chat/problem.ts";
import type { LibraryDeps } from "./deps.ts";

export interface TurnOptions {
  /** Stops the turn, which keeps its text so far. If it aborts before the prompt is stored, nothing is sent. */
  signal?: AbortSignal;
  /** Decides what the agent asks: a tool call, a question or a plan. If it is absent or throws, the answer is no. */
  onApproval?(request: Approval["request"], id: string): ApprovalAnswer | Promise<ApprovalAnswer>;
  /** Makes it safe to try again, even after a restart: the same key gives the same result, and no second turn. */
  idempotencyKey?: string;
}

/** Never rejects, and never leaves the agent waiting for an answer that will not come. */
export async function answerApproval(
  deps: LibraryDeps,
  { id, request }: Approval,
  { onApproval }: TurnOptions,
): Promise<void> {
  try {
    if (!onApproval) throw new Error("Nobody is there to approve it.");
    await deps.engine.approvals.answer(id, parse(ApprovalAnswer, await onApproval(request, id)));
  } catch (error) {
    // It was withdrawn, or someone else answered first.
    if (error instanceof Problem && error.kind === "conflict") return;
    await deps.engine.approvals
      .answer(id, { decision: "deny", reason: messageOf(error) })
      .catch((err) => deps.log.info({ err }, "could not deny a request for approval"));
  }
}

/** Calls back on abort, or at once if the signal has already aborted. Gives the function that stops listening. */
export function whenAborted(signal: AbortSignal | undefined, act: () => void): () => void {
  if (signal?.aborted) act();
  else signal?.addEventListener("abort", act);
  return () => signal?.removeEventListener("abort", act);
}
