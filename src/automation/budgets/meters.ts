import type { BudgetLimits } from "../../chat/budget.ts";
import type { Project } from "../../chat/project.ts";
import type { SpendFilter } from "../../store/automation/budgets.ts";

/** One limit that a turn's cost counts against. */
export interface Meter {
  /** As the start of a sentence. */
  name: string;
  limitUsd: number;
  remedy: string;
  /** The other turns that count. Absent in a budget for one turn. */
  shared?: {
    turns: SpendFilter;
    /** It warns once for each `occasion`. */
    id: string;
    occasion: string;
    /** Spent on turns that the filter leaves out. */
    extraUsd?: number;
  };
}

export function today(): string {
  return new Date().toISOString().slice(0, 10);
}

export function ownMeter(limitUsd: number): Meter {
  return { name: "This turn's own budget", limitUsd, remedy: "Raise the budget of whatever started it." };
}

/** Of a project, or with null of the server. */
export function metersOf({ turnUsd, dayUsd, totalUsd }: BudgetLimits, project: Project | null): Meter[] {
  const whose = project ? "The project's" : "The server's";
  const projectId = project?.id;
  const raise = (flag: string): string =>
    `Raise it in the app, or with \`throughline budget set ${project ? `--project ${project.id.slice(0, 8)} ` : ""}--${flag}\``;
  const meters: Meter[] = [];
  if (totalUsd !== null) {
    const shared = { turns: { projectId }, id: `total ${projectId}`, occasion: "ever" };
    meters.push({ name: `${whose} total budget`, limitUsd: totalUsd, remedy: `${raise("total")}.`, shared });
  }
  if (dayUsd !== null) {
    const shared = { turns: { projectId, since: today() }, id: `day ${projectId}`, occasion: today() };
    const remedy = `${raise("day")}, or wait until midnight UTC.`;
    meters.push({ name: `${whose} daily budget`, limitUsd: dayUsd, remedy, shared });
  }
  if (turnUsd !== null) {
    meters.push({
      name: `${whose} budget per turn`,
      limitUsd: turnUsd,
      remedy: `${raise("turn")}, or tell the agent to go on.`,
    });
  }
  return meters;
}

export function describeReading({ name, limitUsd }: Meter, spentUsd: number): string {
  const state = spentUsd >= limitUsd ? "was reached" : "is nearly used up";
  return `${name} of ${dollars(limitUsd)} ${state}: about ${dollars(spentUsd)} is spent.`;
}

function dollars(amount: number): string {
  const digits = amount < 0.1 ? { maximumSignificantDigits: 3 } : {};
  return amount.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}
