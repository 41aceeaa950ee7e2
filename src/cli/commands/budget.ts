import type { Command } from "commander";
import type { Budget } from "../../chat/budget.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { formatCost, formatExactCost } from "../../wording/amounts.ts";
import { type Connection, connected } from "../connection.ts";
import { findProject } from "../lookup.ts";
import { dollarAmount } from "../options.ts";
import { table } from "../output.ts";

type Amount = number | "none";
type Options = { project?: string; turn?: Amount; day?: Amount; total?: Amount };

const whose = ["-p, --project <project>", "that project's, instead of the server's"] as const;

export function addBudgetCommands(program: Command): void {
  const budget = program.command("budget").description("show or set limits on cost, in US dollars");
  budget
    .command("show", { isDefault: true })
    .description("show the budgets, and what has been spent")
    .option(...whose)
    .action(connected(show));
  budget
    .command("set")
    .description("set budgets; `none` lifts one")
    .option(...whose)
    .option("--turn <usd>", "for each turn", amount)
    .option("--day <usd>", "for all turns of a day, in UTC", amount)
    .option("--total <usd>", "for all turns ever", amount)
    .action(connected(set));
}

function amount(value: string): Amount {
  return value === "none" ? value : dollarAmount(value);
}

async function queryOf(api: Client, project: string | undefined): Promise<{ projectId?: string }> {
  return project === undefined ? {} : { projectId: (await findProject(api, project)).id };
}

async function show({ api, report }: Connection, { project }: Options): Promise<void> {
  const budget = await unwrap(api.budget.$get({ query: await queryOf(api, project) }));
  report(budget, describe(budget));
}

async function set({ api, report }: Connection, { project, turn, day, total }: Options): Promise<void> {
  const [turnUsd, dayUsd, totalUsd] = [turn, day, total].map((given) => (given === "none" ? null : given));
  const json = { turnUsd, dayUsd, totalUsd };
  const budget = await unwrap(api.budget.$patch({ query: await queryOf(api, project), json }));
  report(budget, describe(budget));
}

function describe({ turnUsd, dayUsd, totalUsd, spentTodayUsd, spentUsd }: Budget): string {
  const limit = (usd: number | null): string => (usd === null ? "none" : formatExactCost(usd));
  const rows = [
    ["turn", limit(turnUsd), ""],
    ["day", limit(dayUsd), formatCost(spentTodayUsd)],
    ["total", limit(totalUsd), formatCost(spentUsd)],
  ];
  return table(["BUDGET", "LIMIT", "SPENT"], rows);
}
