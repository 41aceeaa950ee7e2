import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { nameSome } from "../../chat/amounts.ts";
import type { Budget, BudgetChanges } from "../../chat/budget.ts";
import { decodeText } from "../../chat/decoding.ts";
import type { ProjectChanges } from "../../chat/project.ts";
import type { SelfDriving, SelfDrivingChanges } from "../../chat/self-driving.ts";
import type { Setting } from "../../engine/setting.ts";

interface PerProject<Value, Changes> {
  get(projectId: string): Promise<Value>;
  change(projectId: string, changes: Changes): Promise<unknown>;
}

/** The limits of a project that a later layer keeps. */
export interface ProjectLimits {
  budgets: PerProject<Budget, BudgetChanges>;
  selfDriving: PerProject<SelfDriving, SelfDrivingChanges>;
}

/** What a promoted chat's project starts with. */
export interface Inherited {
  project: ProjectChanges;
  budget: BudgetChanges;
  selfDriving: SelfDriving;
}

export async function readInherited(stored: ProjectLimits, { project, folder }: Setting): Promise<Inherited> {
  const { id, name, kind, path, standIn, createdAt, pinnedFiles, ...settings } = project;
  const { turnUsd, dayUsd, totalUsd } = await stored.budgets.get(id);
  // These files may stay behind, and what they deny must stay denied.
  const denyRules = [...new Set([...settings.denyRules, ...(await denyRulesIn([path, folder]))])];
  return {
    project: { ...settings, denyRules },
    budget: { turnUsd, dayUsd, totalUsd },
    selfDriving: await stored.selfDriving.get(id),
  };
}

export function describeInherited({ project, budget, selfDriving }: Inherited): string[] {
  const amounts = Object.entries({ "a turn": budget.turnUsd, "a day": budget.dayUsd, "in all": budget.totalUsd });
  const capped = amounts.flatMap(([span, usd]) => (usd ? `$${usd} ${span}` : []));
  return [
    `The project's settings, with permissions set to "${project.permissions}"${project.sandbox ? " and the sandbox" : ""}`,
    ...(project.denyRules?.length ? [`The deny rules ${nameSome(project.denyRules)}`] : []),
    ...(capped.length > 0 ? [`The budget of ${capped.join(", ")}`] : []),
    ...(selfDriving.enabled ? [`Self-driving, with its caps and at most $${selfDriving.maxUsd} an errand`] : []),
  ];
}

async function denyRulesIn(folders: string[]): Promise<string[]> {
  const files = folders.flatMap((folder) =>
    ["settings.json", "settings.local.json"].map((name) => join(folder, ".claude", name)),
  );
  const rules: unknown[] = [];
  for (const file of files) {
    if ((await stat(file).catch(() => null))?.isFile())
      rules.push(parse(decodeText(await readFile(file)))?.permissions?.deny);
  }
  return rules.flat().filter((rule) => typeof rule === "string");
}
