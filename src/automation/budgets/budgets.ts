import { withoutUndefined } from "../../base/without-undefined.ts";
import { type Budget, BudgetChanges, type BudgetLimits } from "../../chat/budget.ts";
import { splitModelId } from "../../chat/model.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { HookedTurn, TurnHook } from "../../engine/index.ts";
import { readBudgets, saveBudget } from "../../store/automation/budgets.ts";
import { readLastPromptedTurn } from "../../store/automation/root-runs.ts";
import { readProject } from "../../store/projects.ts";
import { findSpend, readSpend } from "../../store/spending.ts";
import type { TurnRow } from "../../store/turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import { cacheRules } from "../cached-rules.ts";
import type { AutomationDeps } from "../deps.ts";
import { countsOnlyBilled, describeReading, type Meter, metersOf, ownMeter, today } from "./meters.ts";
import { readMeter, watchSpend } from "./watch.ts";

/** Limits on estimated cost: those of a project, or with null those of the whole server. */
export interface Budgets {
  get(projectId: string | null): Promise<Budget>;
  /** It holds at once, also for turns that are running. */
  change(projectId: string | null, changes: BudgetChanges): Promise<Budget>;
}

/** Tells whether every budget has room for a refresh of the cache that this turn left. */
export type RoomCheck = (refresh: {
  turn: TurnRow;
  projectId: string;
  costUsd: number;
  onPlan: boolean;
}) => Promise<boolean>;

type RootRunMeters = (rootRunId: string, projectId: string) => Promise<Meter[]>;

const unlimited: BudgetLimits = { turnUsd: null, dayUsd: null, totalUsd: null };

export async function openBudgets(
  { store, coordinator, catalog, payers }: AutomationDeps,
  rootRunMeters: RootRunMeters,
): Promise<{ budgets: Budgets; hook: TurnHook; hasRoomFor: RoomCheck }> {
  const { db } = store;
  // Budgets are kept in memory, so that a turn with no budget pays for no query.
  const stored = await cacheRules(() => readBudgets(db), coordinator);

  async function metersFor(
    { budgetUsd, errandId, origin, chatId }: TurnRow,
    projectId: string | null,
  ): Promise<Meter[]> {
    const began = budgetUsd !== null && origin === "agent" ? await readLastPromptedTurn(db, chatId) : undefined;
    return [
      ...metersOf(stored.byId.get(null) ?? unlimited, null),
      ...(projectId === null ? [] : metersOf(stored.byId.get(projectId) ?? unlimited, projectId)),
      ...(projectId === null || errandId === null ? [] : await rootRunMeters(errandId, projectId)),
      ...(budgetUsd === null ? [] : [ownMeter(budgetUsd, began)]),
    ];
  }

  /** A turn's own budget also bounds what is spent on its cache after its end. */
  const hasRoomFor: RoomCheck = async ({ turn, projectId, costUsd, onPlan }) => {
    const spending = { id: turn.id, costUsd: turn.estimatedCostUsd, planCostUsd: turn.planCostUsd };
    for (const meter of await metersFor(turn, projectId)) {
      if (onPlan && countsOnlyBilled(meter)) continue;
      const spentUsd = meter.shared
        ? (await readSpend(db, meter.shared.turns)) + (meter.shared.extraUsd ?? 0)
        : await readMeter(db, meter, spending);
      if (spentUsd + costUsd > meter.limitUsd) return false;
    }
    return true;
  };

  async function check(turn: HookedTurn, goesOn: boolean, starting?: ChatContext): Promise<void> {
    const { budgetUsd, errandId, model } = turn.row;
    if (stored.byId.size === 0 && budgetUsd === null && errandId === null) return;
    // A turn is charged to the project that it began in, also after its chat has been moved.
    const projectId = (turn.row.startedAt ? (await findSpend(db, turn.id))?.projectId : starting?.project.id) ?? null;
    const meters = await metersFor(turn.row, projectId);
    if (meters.length === 0) return;
    // A running turn outlasts the removal of its provider.
    const provider = catalog.providers.get(splitModelId(model).provider);
    const isPriced = catalog.describe(model).prices || provider?.runtime.capabilities.reportsCost;
    const costUsd = isPriced ? turn.costUsd : null;
    // Before an attempt, no agent has said who pays for it.
    const onPlan = starting ? await payers.wouldPlanCover(starting.chat, model) : turn.payer?.kind === "plan";
    const counting = meters.filter((meter) => !onPlan || !countsOnlyBilled(meter));
    const mayBill = !onPlan && provider !== undefined && !provider.isKeyless;
    if (counting.length > 0) await watchSpend(store, { ...turn, costUsd }, counting, { goesOn, mayBill, onPlan });
  }

  async function requireRoom({ project, chat }: ChatContext): Promise<void> {
    if (stored.byId.size === 0 || (await payers.wouldPlanCover(chat, chat.model))) return;
    for (const meter of [null, project.id].flatMap((id) => metersOf(stored.byId.get(id) ?? unlimited, id))) {
      const spentUsd = meter.shared ? await readSpend(db, meter.shared.turns) : 0;
      if (spentUsd >= meter.limitUsd) throw new Problem("conflict", describeReading(meter, spentUsd), meter.remedy);
    }
  }

  const hook: TurnHook = {
    beforeTerminal: requireRoom,
    beforeAttempt: (context, turn) => check(turn, true, context),
    afterStep: (turn) => check(turn, true),
    afterTurn: (turn) => check(turn, false),
  };

  async function get(projectId: string | null): Promise<Budget> {
    if (projectId !== null) await readProject(db, projectId);
    return {
      ...(stored.byId.get(projectId) ?? unlimited),
      spentTodayUsd: await readSpend(db, { projectId, part: "billed", since: today() }),
      spentUsd: await readSpend(db, { projectId, part: "billed" }),
    };
  }

  const budgets: Budgets = {
    get,
    async change(projectId, input) {
      const changes = withoutUndefined(parse(BudgetChanges, input));
      await store.write(
        async ({ db }) => {
          if (projectId !== null) await readProject(db, projectId);
          const before = (await readBudgets(db)).get(projectId) ?? unlimited;
          await saveBudget(db, projectId, { ...before, ...changes });
        },
        { area: "settings" },
      );
      await stored.changed();
      return get(projectId);
    },
  };
  return { budgets, hook, hasRoomFor };
}
