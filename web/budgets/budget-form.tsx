import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Budget } from "../../src/chat/budget.ts";
import { formatCost } from "../../src/wording/amounts.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { SettingsForm, type SettingsPart } from "../ui/settings-form.tsx";
import { type Edits, useEdits } from "../ui/unsaved.ts";

interface BudgetEdits extends Edits<Partial<Pick<Budget, "turnUsd" | "dayUsd" | "totalUsd">>>, SettingsPart {
  projectId: string | undefined;
  reading: UseQueryResult<Budget>;
}

/** Without a project, this edits the server's budgets. */
export function useBudgetEdits(projectId?: string): BudgetEdits {
  const query = projectId ? { projectId } : {};
  const queryKey = ["budget", query];
  const reading = useQuery({ queryKey, queryFn: () => unwrap(api.budget.$get({ query })), gcTime: 0 });
  const edits = useEdits<BudgetEdits["shown"]>(`budget:${projectId ?? "server"}`, reading.data ?? {});
  const save = async (): Promise<unknown> =>
    cache.setQueryData(queryKey, await unwrap(api.budget.$patch({ query, json: edits.changes })));
  return { ...edits, save, projectId, reading };
}

export function BudgetForm(): ReactNode {
  const edits = useBudgetEdits();
  return (
    <SettingsForm parts={[edits]} saveLabel="Save budgets">
      <BudgetFields {...edits} />
    </SettingsForm>
  );
}

export function BudgetFields({ projectId, reading, shown, change, unreadable }: BudgetEdits): ReactNode {
  const budget = reading.data;
  if (!budget) return reading.error && <ErrorNotice error={reading.error} retry={reading.refetch} />;
  const fields = [
    { name: "turnUsd", label: "Per turn", hint: "For each turn by itself." },
    { name: "dayUsd", label: "Per day", hint: `${formatCost(budget.spentTodayUsd)} spent since midnight UTC.` },
    { name: "totalUsd", label: "In total", hint: `${formatCost(budget.spentUsd)} spent so far.` },
  ] as const;
  return (
    <div className="space-y-3">
      <p className="text-muted">
        In US dollars of estimated cost, for {projectId ? "this project" : "all projects together"}. A turn warns when
        one is nearly used up, and stops when it is reached. What a plan covers counts only per turn.
      </p>
      <div className="grid gap-4 sm:grid-cols-3">
        {fields.map(({ name, label, hint }) => (
          <NumberField
            key={name}
            name={name}
            label={label}
            hint={hint}
            rule={{ kind: "dollars" }}
            whenEmpty="No limit"
            unreadable={unreadable}
            value={shown[name] ?? null}
            onChange={(usd) => change({ [name]: usd })}
          />
        ))}
      </div>
    </div>
  );
}
