import type { Reason } from "../chat/reasons.ts";
import type { FinalStatus, Turn, TurnError } from "../chat/turn.ts";
import { readChatRow } from "../store/chats.ts";
import type { Transaction } from "../store/store.ts";
import type { TurnRow } from "../store/turns.ts";
import { explainCacheMiss } from "./cache-miss.ts";
import { readLeadIn } from "./lead-in.ts";
import { endTurn } from "./log.ts";
import type { Run } from "./run.ts";
import { readChatContext } from "./setting.ts";
import { planOfUnrunTurn } from "./situation.ts";
import { interruption } from "./turn-errors.ts";
import { startTurn } from "./turn-start.ts";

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
  // So does the prompt of a turn that a hook would not let start, for the user to see why.
  const lacksPrompt = run.stopCause && !run.turn.startedAt;
  const cause = closeCause ?? (lacksText || lacksPrompt ? "tainted_abort" : null);
  return { status: "stopped", error: run.stopCause, closeCause: cause };
}

/** Records how a turn ended, with its one observation. */
export async function finishTurn(run: Run, { status, reply, error, closeCause }: Ending): Promise<void> {
  const { services, slot, progress } = run;
  const plan = run.turn.attempts === 0 ? await planOfUnrunTurn(services, run.turn, slot.agent) : {};
  // First, so that the agent's last records come before the end.
  if (closeCause) await slot.closeAgent(closeCause);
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
      error: error ? JSON.stringify({ ...error, detail: services.redact(error.detail) }) : null,
      cacheMiss: await explainCacheMiss(db, turn, progress),
    });
    if (turn.attempts > 0) await slot.agent?.saveBinding(db, { headId: (await readChatRow(db, turn.chatId)).headId });
    return result;
  });
  progress.drafts = [];
  if (ended) services.log.info(observationOf(ended), "turn ended");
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
