import type { Approval } from "../chat/approval.ts";
import { limits } from "../chat/limits.ts";
import type { Starter } from "../chat/starter.ts";
import { readApproval } from "../store/approvals.ts";
import { readLastPromptedTurn } from "../store/automation/root-runs.ts";
import { findRunOfTurn } from "../store/automation/trigger-runs.ts";
import { findTriggerRow } from "../store/automation/triggers.ts";
import { type Database, parseOrNull } from "../store/schema/tables.ts";
import { readTurn, readTurnRow } from "../store/turns.ts";
import { plural } from "../wording/amounts.ts";
import type { AutomationDeps } from "./deps.ts";

/** Stops a turn that no person started, once it has waited too long for one. A denial would only make it ask again. */
export function limitUnattendedApprovals({ store, engine, control, tasks }: AutomationDeps): void {
  const waits = new Map<string, { timer?: NodeJS.Timeout }>();

  async function watch(approval: Approval): Promise<void> {
    const { id, turnId } = approval;
    const wait: { timer?: NodeJS.Timeout } = {};
    waits.set(id, wait);
    const startedBy = await starterOf(store.db, turnId);
    const run = await findRunOfTurn(store.db, await readTurnRow(store.db, turnId));
    const triggerId = startedBy?.kind === "trigger" ? startedBy.id : run?.triggerId;
    const trigger = triggerId ? await findTriggerRow(store.db, triggerId) : undefined;
    if (!startedBy || !waits.has(id)) return void waits.delete(id);
    const minutes = trigger?.approvalMinutes ?? limits.approvalMinutes;
    wait.timer = setTimeout(() => tasks.do(() => giveUp(approval, minutes)), minutes * 60_000).unref();
  }

  async function giveUp({ id, chatId, turnId }: Approval, minutes: number): Promise<void> {
    waits.delete(id);
    // Another server may have taken the answer.
    if ((await readApproval(store.db, id)).status !== "pending") return;
    const detail = `Nobody answered its request for approval within ${plural(minutes, "minute")}.`;
    const remedy = "Allow such calls in the project's rules, give the run wider permissions, or let it wait longer.";
    // A subagent may ask after its turn has ended.
    if (!control.stop({ id: turnId, chatId }, { detail, remedy }))
      await engine.approvals.answer(id, { decision: "deny", reason: detail });
  }

  store.subscribe(null, (event) => {
    if (event.type !== "approval") return;
    const { approval } = event;
    if (approval.status === "pending") return tasks.do(() => watch(approval));
    clearTimeout(waits.get(approval.id)?.timer);
    waits.delete(approval.id);
  });
}

/** What an agent does by itself, as after a background task, is still the work of whoever last sent to it. */
async function starterOf(db: Database, turnId: string): Promise<Starter | null> {
  const { origin, chatId, startedBy } = await readTurn(db, turnId);
  return origin === "agent" ? parseOrNull((await readLastPromptedTurn(db, chatId))?.startedBy ?? null) : startedBy;
}
