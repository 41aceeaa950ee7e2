import { limits } from "../../chat/limits.ts";
import type { Trigger } from "../../chat/trigger.ts";
import { type RootRunCost, readRootRunCost } from "../../store/automation/root-runs.ts";
import { type RunRow, readFinishedRuns, updateOpenRun } from "../../store/automation/trigger-runs.ts";
import { readTrigger, updateTrigger } from "../../store/automation/triggers.ts";
import { now } from "../../store/schema/tables.ts";
import type { AutomationContext } from "../deps.ts";
import { type Outcome, readOutcome } from "./outcome.ts";
import { eraseUnusedChat } from "./run-chat.ts";

/** Ends a run once all that its first turn set going has ended. Returns false while some of that goes on. */
export async function settleRun(deps: AutomationContext, run: RunRow, turnId: string): Promise<boolean> {
  const { db } = deps.store;
  if ((await readFinishedRuns(db, run.id)).length === 0) return false;
  await endRun(deps, run, await readOutcome(db, turnId), await readRootRunCost(db, turnId));
  return true;
}

export async function endRun(
  deps: AutomationContext,
  run: RunRow,
  { status, detail, notice }: Outcome,
  cost?: RootRunCost,
): Promise<void> {
  const { store, notify, notifyChat } = deps;
  const ended = await store.write(
    async ({ db }): Promise<{ trigger: Trigger; givesUp: boolean } | null> => {
      const changes = {
        status,
        ...cost,
        detail: detail && JSON.stringify(detail),
        prompt: null,
        endedAt: now(),
      };
      if (!(await updateOpenRun(db, run.id, changes))) return null;
      const trigger = await readTrigger(db, run.triggerId);
      const failures = status === "done" ? 0 : trigger.failures + Number(status === "failed");
      const givesUp = status === "failed" && failures >= limits.failedRuns && !trigger.paused;
      await updateTrigger(db, trigger.id, givesUp ? { failures, paused: 1, nextRunAt: null } : { failures });
      return { trigger, givesUp };
    },
    { area: "triggers" },
  );
  if (!ended) return;
  const { id, name, projectId } = ended.trigger;
  const { chatId, turnId } = run;
  const about = { path: chatId ? `/chats/${chatId}` : `/automation/triggers/${id}`, projectId, chatId, turnId };
  if (notice) notifyChat?.(notice);
  // A run that could not start has no turn to tell of.
  if (notifyChat && turnId === null)
    await notify({ kind: "turn_failed", title: `Failed: ${name}`, text: detail ?? "", ...about });
  if (!ended.givesUp) return;
  await eraseUnusedChat(deps, ended.trigger);
  const text = `It failed ${limits.failedRuns} times in a row. ${detail}`;
  await notify({ kind: "trigger_paused", title: `Paused: ${name}`, text, ...about });
}
