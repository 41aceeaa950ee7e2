import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { BudgetChanges } from "../../src/chat/budget.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { formatCost } from "../ui/format.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { showToast } from "../ui/toasts.tsx";

/** The budgets of a project, or with none those of the server. */
export function BudgetForm({ projectId }: { projectId?: string }): ReactNode {
  const query = projectId ? { projectId } : {};
  const queryKey = ["budget", query];
  const reading = useQuery({ queryKey, queryFn: () => unwrap(api.budget.$get({ query })), gcTime: 0 });
  // Only what was changed is sent, or an empty field would lift a limit that was set elsewhere meanwhile.
  const [changes, setChanges] = useState<BudgetChanges>({});
  const saving = useMutation({
    mutationFn: (json: BudgetChanges) => unwrap(api.budget.$patch({ query, json })),
    onSuccess: (saved) => {
      cache.setQueryData(queryKey, saved);
      setChanges({});
      showToast({ text: "Saved." });
    },
  });
  const budget = reading.data;
  if (!budget) return reading.error && <ErrorNotice error={reading.error} retry={reading.refetch} />;
  const shown = { ...budget, ...changes };
  const fields = [
    { name: "turnUsd", label: "Per turn", hint: "For each turn by itself." },
    { name: "dayUsd", label: "Per day", hint: `${formatCost(budget.spentTodayUsd)} spent since midnight UTC.` },
    { name: "totalUsd", label: "In total", hint: `${formatCost(budget.spentUsd)} spent so far.` },
  ] as const;
  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        saving.mutate(changes);
      }}
    >
      <p className="text-muted">
        In US dollars of estimated cost, for {projectId ? "this project" : "all projects together"}. A turn warns when
        one is nearly used up, and stops when it is reached.
      </p>
      <div className="grid gap-4 sm:grid-cols-3">
        {fields.map(({ name, label, hint }) => (
          <NumberField
            key={name}
            label={label}
            hint={hint}
            rule={{ kind: "dollars" }}
            whenEmpty="No limit"
            value={shown[name]}
            onChange={(usd) => setChanges({ ...changes, [name]: usd })}
          />
        ))}
      </div>
      <Button type="submit" disabled={saving.isPending}>
        Save budgets
      </Button>
    </form>
  );
}
