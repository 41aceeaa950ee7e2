import { isWider } from "../../chat/permissions.ts";
import { Problem } from "../../chat/problem.ts";
import type { Trigger } from "../../chat/trigger.ts";
import { readRootRunTurns } from "../../store/automation/root-runs.ts";
import {
  type RunRow,
  readFinishedRuns,
  readOpenRuns,
  readRunRow,
  updateOpenRun,
} from "../../store/automation/trigger-runs.ts";
import { readTrigger } from "../../store/automation/triggers.ts";
import { changeTurn } from "../../store/log.ts";
import { findReceipt } from "../../store/prompts.ts";
import type { Transaction } from "../../store/transaction.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import type { AutomationContext, AutomationDeps } from "../deps.ts";
import { chatOfRun } from "./run-chat.ts";
import { endRun, settleRun } from "./run-end.ts";

/**
 * Takes a trigger's runs as far as they can go, one at a time. Each step is stored and can be taken twice, so the same
 * call serves a new run, the end of a turn and the start after a crash.
 */
export async function advanceRuns(deps: AutomationContext, triggerId: string): Promise<void> {
  const { tasks } = deps;
  for (;;) {
    const run = await deps.store.write((transaction) => takeNextRun(deps, transaction, triggerId), {
      area: "triggers",
    });
    if (!run) return;
    if (run.turnId !== null) {
      if (!(await settleRun(deps, run, run.turnId))) return;
    } else {
      if (tasks.signal.aborted) return;
      await startRun(deps, run).catch((error) => {
        if (!(error instanceof Problem) || tasks.signal.aborted) throw error;
        return endRun(deps, run, { status: "failed", detail: error.message });
      });
    }
  }
}

/** Ends the runs whose families have finished, and starts those that waited for them. */
export async function advanceFinishedRuns(deps: AutomationContext): Promise<void> {
  for (const { triggerId } of await readFinishedRuns(deps.store.db)) await advanceRuns(deps, triggerId);
}

/** Narrows the open turns of a run that is under way to the trigger's present permissions. */
export async function narrowOpenRuns({ store, control }: AutomationDeps, trigger: Trigger): Promise<void> {
  for (const { id } of await readOpenRuns(store.db, trigger.id)) {
    const narrowed = await store.write(
      async (transaction) => {
        const { turnId } = await readRunRow(transaction.db, id);
        const chatIds = new Set<string>();
        for (const turn of turnId === null ? [] : await readRootRunTurns(transaction.db, turnId)) {
          const ofChat = (await readChatContext(transaction.db, turn.chatId)).permissions;
          const permissions = trigger.permissions ?? ofChat;
          if (!isWider(turn.permissions ?? ofChat, permissions)) continue;
          if (await changeTurn(transaction, turn.id, { permissions })) chatIds.add(turn.chatId);
        }
        return chatIds;
      },
      { installation: true },
    );
    for (const chatId of narrowed) await control.applySettings({ chatId });
  }
}

async function takeNextRun(
  { startedAt }: AutomationContext,
  { db }: Transaction,
  triggerId: string,
): Promise<RunRow | null> {
  const { paused } = await readTrigger(db, triggerId);
  const open = await readOpenRuns(db, triggerId);
  const runsByItself = startedAt !== null && !paused;
  const next =
    open.find(({ status }) => status === "running") ?? open.find(({ cause }) => runsByItself || cause === "manual");
  if (next?.status === "queued") await updateOpenRun(db, next.id, { status: "running" });
  return next ? readRunRow(db, next.id) : null;
}

async function startRun(deps: AutomationDeps, { id, triggerId, prompt }: RunRow): Promise<void> {
  const { store } = deps;
  const trigger = await readTrigger(store.db, triggerId);
  const chatId = await store.write((transaction) => chatOfRun(deps, transaction, trigger, id), { installation: true });
  const { name: label, model, permissions, budgetUsd } = trigger;
  const terms = { startedBy: { kind: "trigger", id: triggerId, label } as const, permissions, budgetUsd };
  const turn = { text: JSON.parse(prompt ?? '""'), model: model ?? undefined };
  // After a crash the send may have got through, and with a model that the trigger has given up since.
  const receipt = await findReceipt(store.db, chatId, id);
  if (!receipt) await deps.worktrees.applyDefault(chatId);
  const turnId = receipt?.turnId ?? (await deps.engine.send(chatId, turn, id, terms)).id;
  await store.write(({ db }) => updateOpenRun(db, id, { turnId, prompt: null }), { area: "triggers" });
  // A change that came while the run had no turn yet could not narrow that turn.
  const present = await readTrigger(store.db, triggerId);
  if (present.permissions !== permissions) await narrowOpenRuns(deps, present);
}
