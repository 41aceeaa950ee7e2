import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { findNextScheduled, readDueBy, updateTrigger } from "../../store/automation/triggers.ts";
import { now } from "../../store/schema/tables.ts";
import { startAheadOf, timeIn } from "../alarm.ts";
import type { AutomationContext } from "../deps.ts";
import { recordFiring } from "./firing.ts";
import { eraseUnusedChat, makeChatAhead } from "./run-chat.ts";
import { advanceRuns } from "./runs.ts";
import { nextRuns } from "./schedule.ts";

/** Fires the trigger whose time comes first, if that time has come. Gives the time to look again. */
export async function fireNextScheduled(deps: AutomationContext): Promise<string | null> {
  const { tasks, startedAt } = deps;
  if (startedAt === null) return null;
  const first = await findNextScheduled(deps.store.db);
  if (!first?.nextRunAt) return null;
  if (first.nextRunAt > now()) return startAheadOf(first.nextRunAt, () => prewarmDue(deps));

  // One transaction stores the run and moves the time on, so a crash leaves both done or neither.
  const fired = await deps.store.write(
    async ({ db }) => {
      const trigger = await findNextScheduled(db);
      if (!trigger?.cron || !trigger.nextRunAt || trigger.nextRunAt > now()) return null;
      const due = trigger.nextRunAt;
      const isMissed = due < startedAt || Date.now() - Date.parse(due) > limits.lateRunMs;
      await recordFiring(db, trigger, { cause: "schedule", name: due, isMissed });
      const [nextRunAt] = await nextRuns({ cron: trigger.cron, timeZone: trigger.timeZone }, 1);
      await updateTrigger(db, trigger.id, { nextRunAt });
      return trigger;
    },
    { area: "triggers", durable: true },
  );
  if (fired) tasks.do(() => advanceRuns(deps, fired.id).then(() => eraseUnusedChat(deps, fired)));
  return now();
}

async function prewarmDue(deps: AutomationContext): Promise<void> {
  // The run will report whatever stands in the way.
  const ignoreProblem = (error: unknown): Promise<never> | null =>
    error instanceof Problem ? null : Promise.reject(error);
  for (const trigger of await readDueBy(deps.store.db, timeIn(limits.prewarmLeadMs))) {
    const { runIn, model, permissions } = trigger;
    const chatId = runIn === "standing" ? trigger.chatId : await makeChatAhead(deps, trigger).catch(ignoreProblem);
    if (chatId) deps.control.prewarm(chatId, { model: model ?? undefined, permissions: permissions ?? undefined });
  }
}
