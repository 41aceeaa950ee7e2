import { ChartColumn } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useSearchParams } from "wouter";
import { type CacheMiss, cacheMisses, reasons, toReason } from "../../src/chat/reasons.ts";
import type { Stats } from "../../src/chat/stats.ts";
import { formatCost, plural } from "../../src/wording/amounts.ts";
import { billedUsd, describeCost } from "../../src/wording/cost.ts";
import { describeImportedCost, describeRefreshes, refreshReason } from "../../src/wording/stats.ts";
import { useStats } from "../api/queries.ts";
import { BudgetForm } from "../budgets/budget-form.tsx";
import { hasPlan, Payers } from "../payers/payers.tsx";
import { ColumnChart } from "../ui/column-chart.tsx";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { Page, Section } from "../ui/page.tsx";
import { Tabs } from "../ui/tabs.tsx";
import { Breakdown } from "./breakdown.tsx";
import { Totals } from "./totals.tsx";

const DAY_MS = 86_400_000;
const spans = [7, 30, 90];
const dayFormat = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

export default function UsagePage(): ReactNode {
  const [query] = useSearchParams();
  const span = spans.find((each) => String(each) === query.get("days")) ?? 30;
  const days = Array.from({ length: span }, (_, index) =>
    new Date(Date.now() - (span - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
  const { data: stats, error, refetch } = useStats({ since: `${days[0]}T00:00:00.000Z` });
  const tabs = spans.map((each) => ({ href: `/usage?days=${each}`, label: `${each} days`, isCurrent: each === span }));
  return (
    <Page title="Usage">
      <div className="space-y-4">
        <Tabs label="Period" tabs={tabs} />
        {error && <ErrorNotice error={error} retry={refetch} />}
        {stats && <Totals sum={stats.total} />}
        <p className="text-muted empty:hidden">{stats && describeRefreshes(stats)}</p>
        <p className="text-xs text-muted empty:hidden">{stats && describeImportedCost(stats)}</p>
      </div>
      <Payers title="Plan limits" only={hasPlan} />
      {stats?.total.turns === 0 && (
        <Empty icon={ChartColumn} title="No turns in this period">
          Each turn is counted here when it ends.
        </Empty>
      )}
      {stats && stats.total.turns > 0 && (
        <>
          <CostByDay days={days} groups={stats.byDay} />
          <Breakdown title="By project" stats={stats} by="byProject" />
          <Breakdown title="By model" stats={stats} by="byModel" />
          <Breakdown
            title="By reason"
            stats={stats}
            by="byReason"
            describe={({ key }) => (key === refreshReason ? "The cache was kept warm." : reasons[toReason(key)].cause)}
          />
          <Breakdown
            title="Cache misses"
            stats={stats}
            by="byCacheMiss"
            describe={({ key }) => cacheMisses[key as CacheMiss]}
          />
          <Breakdown title="By account" stats={stats} by="byAccount" />
        </>
      )}
      <Section title="Budgets">
        <p className="text-muted">
          What is spent below counts every turn that ran on this server, also those that still run or are older than{" "}
          {span} days, and neither imported turns nor what a plan covered. So it can differ from the total above.
        </p>
        <BudgetForm />
      </Section>
    </Page>
  );
}

function CostByDay({ days, groups }: { days: string[]; groups: Stats["byDay"] }): ReactNode {
  const [chosenDay, choose] = useState<string>();
  const labelEvery = Math.ceil(days.length / 4);
  const columns = days.map((day, index) => {
    const { estimatedCostUsd = 0, planCostUsd = 0, turns = 0 } = groups.find(({ key }) => key === day) ?? {};
    const cost = { estimatedCostUsd, planCostUsd };
    const name = dayFormat.format(new Date(day));
    return {
      key: day,
      description: `${name}: ${describeCost(cost)}, ${plural(turns, "turn")}`,
      parts: [
        { value: billedUsd(cost), className: "bg-accent" },
        { value: planCostUsd, className: "bg-accent/40" },
      ],
      marker: index % labelEvery === Math.floor(labelEvery / 3) && name,
    };
  });
  const chosen = columns.find(({ key }) => key === chosenDay) ?? columns.at(-1);
  return (
    <Section title="By day">
      <p className="text-muted tabular-nums">{chosen?.description}. Days are in UTC.</p>
      <ColumnChart
        label="Cost by day"
        columns={columns}
        formatValue={formatCost}
        chosen={chosen?.key}
        onChoose={choose}
      />
    </Section>
  );
}
