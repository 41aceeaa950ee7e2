import { type Budget, BudgetChanges, type BudgetLimits } from "../../chat/budget.ts";
import { given } from "../../chat/given.ts";
import { parse } from "../../chat/problem.ts";
import type { Project } from "../../chat/project.ts";
import type { Core } from "../../engine/core.ts";
import type { HookedTurn } from "../../engine/hooks.ts";
import { readSetting } from "../../engine/setting.ts";
import { readBudgets, readSpend, saveBudget } from "../../store/automation/budgets.ts";
import { readProject } from "../../store/projects.ts";
import { keepRules } from "../kept-rules.ts";
import { type Meter, metersOf, ownMeter, today } from "./meters.ts";
import { watchSpend } from "./watch.ts";

/** Limits on estimated cost: those of a project, or with null those of the whole server. */
export interface Budgets {
  get(projectId: string | null): Promise<Budget>;
  /** It holds at once, also for turns that are running. */
  change(projectId: string | null, changes: BudgetChanges): Promise<Budget>;
}

type ErrandMeters = (errandId: string, project: Project) => Promise<Meter[]>;

const unlimited: BudgetLimits = { turnUsd: null, dayUsd: null, totalUsd: null };

export async function openBudgets({ store, hooks, cluster }: Core, errandMeters: ErrandMeters): Promise<Budgets> {
  const { db } = store;
  // In memory, so that a turn with no budget pays for no query.
  const stored = await keepRules(() => readBudgets(db), cluster);

  async function check(turn: HookedTurn, goesOn: boolean, known?: Project): Promise<void> {
    const { budgetUsd, errandId } = turn.row;
    if (stored.byId.size === 0 && budgetUsd === null && errandId === null) return;
    const project = known ?? (await readSetting(db, turn.chatId)).project;
    const meters = [
      ...metersOf(stored.byId.get(null) ?? unlimited, null),
      ...metersOf(stored.byId.get(project.id) ?? unlimited, project),
      ...(errandId === null ? [] : await errandMeters(errandId, project)),
      ...(budgetUsd === null ? [] : [ownMeter(budgetUsd)]),
    ];
    if (meters.length > 0) await watchSpend(store, turn, meters, goesOn);
  }

  hooks.push({
    beforeAttempt: ({ project }, turn) => check(turn, true, project),
    afterStep: (turn) => check(turn, true),
    afterTurn: (turn) => check(turn, false),
  });

  async function get(projectId: string | null): Promise<Budget> {
    if (projectId !== null) await readProject(db, projectId);
    return {
      ...(stored.byId.get(projectId) ?? unlimited),
      spentTodayUsd: await readSpend(db, { projectId, since: today() }),
      spentUsd: await readSpend(db, { projectId }),
    };
  }

  return {
    get,
    async change(projectId, input) {
      const changes = given(parse(BudgetChanges, input));
      await store.write(async ({ db }) => {
        if (projectId !== null) await readProject(db, projectId);
        const before = (await readBudgets(db)).get(projectId) ?? unlimited;
        await saveBudget(db, projectId, { ...before, ...changes });
      });
      await stored.changed();
      return get(projectId);
    },
  };
}
