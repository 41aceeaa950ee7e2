import type { BudgetLimits } from "../../chat/budget.ts";
import type { SpendFilter } from "../../store/spending.ts";
import type { TurnRow } from "../../store/turns.ts";
import { formatCost, formatExactCost } from "../../wording/amounts.ts";

/** One limit that a turn's cost counts against. */
export interface Meter {
  /** The name is worded as the start of a sentence. */
  name: string;
  limitUsd: number;
  remedy: string;
  /** The other turns that count. It is absent in a budget for one turn. */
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

/** What an agent goes on to do by itself shares the budget of the turn that `began` the work. */
export function ownMeter(limitUsd: number, began?: Pick<TurnRow, "id" | "chatId" | "endedAt">): Meter {
  const meter = { name: "This turn's own budget", limitUsd, remedy: "Raise the budget of whatever started it." };
  if (!began?.endedAt) return meter;
  const turns = { chatId: began.chatId, since: began.endedAt };
  return { ...meter, shared: { turns, id: `own ${began.chatId}`, occasion: began.id } };
}

/** The daily and total budgets limit money. The others end work that runs away, so they count a plan's work too. */
export function countsOnlyBilled({ shared }: Meter): boolean {
  return shared?.turns.part === "billed";
}

/** Returns the meters of a project, or with null those of the server. */
export function metersOf({ turnUsd, dayUsd, totalUsd }: BudgetLimits, projectId: string | null): Meter[] {
  const whose = projectId ? "The project's" : "The server's";
  const project = projectId ? `--project ${projectId.slice(0, 8)} ` : "";
  const raise = (flag: string, limitUsd: number): string =>
    `Raise it in the app, or with \`throughline budget set ${project}--${flag} ${Math.floor(limitUsd * 2) + 1}\``;
  const owner = projectId ?? "server";
  const billed: SpendFilter = { projectId, part: "billed" };
  const meters: Meter[] = [];
  if (totalUsd !== null) {
    const shared = { turns: billed, id: `total ${owner}`, occasion: "ever" };
    meters.push({ name: `${whose} total budget`, limitUsd: totalUsd, remedy: `${raise("total", totalUsd)}.`, shared });
  }
  if (dayUsd !== null) {
    const shared = { turns: { ...billed, since: today() }, id: `day ${owner}`, occasion: today() };
    const remedy = `${raise("day", dayUsd)}, or wait until midnight UTC.`;
    meters.push({ name: `${whose} daily budget`, limitUsd: dayUsd, remedy, shared });
  }
  if (turnUsd !== null) {
    meters.push({
      name: `${whose} budget per turn`,
      limitUsd: turnUsd,
      remedy: `${raise("turn", turnUsd)}, or tell the agent to go on.`,
    });
  }
  return meters;
}

export function describeReading({ name, limitUsd }: Meter, spentUsd: number, onPlan = false): string {
  const state = spentUsd >= limitUsd ? "was reached" : "is nearly used up";
  const amount = `about ${formatCost(spentUsd)}`;
  const reading = onPlan ? `without your plan, the work would have cost ${amount}` : `${amount} is spent`;
  return `${name} of ${formatExactCost(limitUsd)} ${state}: ${reading}.`;
}
