import { limits } from "../../chat/limits.ts";
import type { Trigger } from "../../chat/trigger.ts";
import { type FinalStatus, hasEnded, type TurnError } from "../../chat/turn.ts";
import { findTurnRow } from "../../store/automation/activity.ts";
import { type RunRow, updateOpenRun } from "../../store/automation/trigger-runs.ts";
import { readTrigger, updateTrigger } from "../../store/automation/triggers.ts";
import { now, parseOrNull } from "../../store/schema/tables.ts";
import { findSpend } from "../../store/spending.ts";
import type { Workshop } from "../workshop.ts";

interface Outcome {
  status: FinalStatus;
  detail?: string;
  estimatedCostUsd?: number | null;
}

/** Ends a run as its turn has ended. False while the turn goes on. */
export async function settleRun(workshop: Workshop, run: RunRow, turnId: string): Promise<boolean> {
  const turn = await findTurnRow(workshop.core.store.db, turnId);
  if (!turn) {
    const spend = await findSpend(workshop.core.store.db, turnId);
    const estimatedCostUsd = spend && !spend.unpriced ? spend.costUsd : null;
    await endRun(workshop, run, { status: "stopped", detail: "Its chat was erased.", estimatedCostUsd });
    return true;
  }
  if (!hasEnded(turn)) return false;
  const error = parseOrNull<TurnError>(turn.error);
  // A stop that has a cause, such as a budget, was not the user's wish, and the next run may well meet it too.
  const status = turn.status === "stopped" && error ? "failed" : (turn.status as FinalStatus);
  const detail = error ? `${error.detail} ${error.remedy}` : undefined;
  await endRun(workshop, run, { status, detail, estimatedCostUsd: turn.estimatedCostUsd });
  return true;
}

export async function endRun({ core, notify }: Workshop, run: RunRow, { detail, ...outcome }: Outcome): Promise<void> {
  const paused = await core.store.write(async ({ db }): Promise<Trigger | null> => {
    const changes = { ...outcome, detail: detail && JSON.stringify(detail), prompt: null, endedAt: now() };
    if (!(await updateOpenRun(db, run.id, changes))) return null;
    const trigger = await readTrigger(db, run.triggerId);
    const { status } = outcome;
    const failures = status === "done" ? 0 : trigger.failures + Number(status === "failed");
    const givesUp = status === "failed" && failures >= limits.failedRuns && !trigger.paused;
    await updateTrigger(db, trigger.id, givesUp ? { failures, paused: 1, nextRunAt: null } : { failures });
    return givesUp ? trigger : null;
  });
  if (!paused) return;
  await notify({
    kind: "trigger_paused",
    title: `Paused: ${paused.name}`,
    text: `It failed ${limits.failedRuns} times in a row. ${detail}`,
    path: run.chatId ? `/chats/${run.chatId}` : `/automation/triggers/${paused.id}`,
    projectId: paused.projectId,
    chatId: run.chatId,
    turnId: run.turnId,
  });
}
