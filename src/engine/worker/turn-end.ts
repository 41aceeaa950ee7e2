import { Problem } from "../../chat/problem.ts";
import type { Reason } from "../../chat/reasons.ts";
import type { FinalStatus, Turn, TurnError } from "../../chat/turn.ts";
import { readLeadIn, startTurn } from "../../prompts/start-turn.ts";
import { recordCacheUse } from "../../providers/cache-miss.ts";
import { errorOfException } from "../../providers/turn-errors.ts";
import { readChatRow } from "../../store/chats.ts";
import { endTurn, interruption } from "../../store/log.ts";
import type { Transaction } from "../../store/transaction.ts";
import { Unreachable } from "../../store/trouble.ts";
import type { TurnRow } from "../../store/turns.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import type { TurnScope } from "./attempt.ts";
import { planOfUnrunTurn } from "./plan.ts";
import type { Run } from "./run.ts";

export interface Ending {
  status: FinalStatus;
  reply?: string;
  error?: TurnError;
  /** Why the agent cannot go on, if it cannot. */
  closeCause: Reason | null;
}

export function stoppedEnding(run: Run, closeCause: Reason | null): Ending {
  if (run.isShuttingDown) return { status: "interrupted", error: interruption, closeCause: "session_shutdown" };
  // Text that was shown joins the log. If the agent did not record it, the agent no longer holds the whole history.
  const lacksText = run.progress.drafts.some(({ kind, text }) => kind === "text" && text.trim());
  // The prompt of a turn that a hook refused is logged too, so that the user sees why.
  const lacksPrompt = run.stopCause && !run.turn.startedAt;
  const cause = closeCause ?? (lacksText || lacksPrompt ? "tainted_abort" : null);
  return { status: "stopped", error: run.stopCause, closeCause: cause };
}

/** Waits for a turn's ending, and records it. A turn that throws has failed. */
export async function endWith(scope: TurnScope, coming: Promise<Ending | null>): Promise<void> {
  const { deps, run } = scope;
  const ending = await coming.catch((err): Ending => {
    // The turn has not begun, so it can wait for the database.
    if (run.turn.status === "queued" && err instanceof Unreachable) throw err;
    if (!(err instanceof Problem)) deps.log.error({ err, turnId: run.turn.id }, "the turn threw");
    return { status: "failed", error: errorOfException(err), closeCause: "query_failed" };
  });
  if (ending) await finishTurn(scope, ending);
}

/** Records how a turn ended, with its one observation. */
async function finishTurn({ deps, run, slot }: TurnScope, { status, reply, error, closeCause }: Ending): Promise<void> {
  const { progress } = run;
  const plan = await planOfUnrunTurn(deps, run.turn, slot.agent);
  // The agent is closed first, so that its last records come before the end.
  if (closeCause) await slot.close(closeCause);
  await deps.approvals.withdrawn(run.turn.id);
  await run.afterTurn();

  const ended = await run.write(async (transaction) => {
    const { db } = transaction;
    const failedEarly = (status === "failed" || error) && !run.turn.startedAt;
    const turn = failedEarly ? await startLate(transaction, run.turn) : run.turn;
    if (!turn) return undefined;
    const result = await endTurn(transaction, turn, status === "done" ? [] : progress.drafts, {
      ...progress.columns(),
      ...plan,
      status,
      reply: JSON.stringify(reply ?? progress.lastText),
      error: error
        ? JSON.stringify(deps.catalog.withSuccessor({ ...error, detail: deps.redact(error.detail) }, turn.model))
        : null,
      cacheMiss: await recordCacheUse(db, deps.catalog, turn, progress),
    });
    if (turn.attempts > 0)
      await slot.agent?.recorder.saveBinding(db, { headId: (await readChatRow(db, turn.chatId)).headId });
    return result;
  });
  progress.forgetDrafts();
  if (ended) deps.log.info(observationOf(ended), "turn ended");
}

/** The prompt of a turn that failed before any attempt joins the log too, for the user to see why. */
async function startLate(transaction: Transaction, turn: TurnRow): Promise<TurnRow | undefined> {
  const context = await readChatContext(transaction.db, turn.chatId);
  const leadIn = await readLeadIn(transaction.db, context);
  return (await startTurn(transaction, turn, context.project.instructions, {}, leadIn))?.turn;
}

function observationOf({ id, chatId, status, continuity, usage }: Turn): object {
  return { chatId, turnId: id, status, continuity, usage };
}
