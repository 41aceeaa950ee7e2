import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { BudgetChanges } from "../../src/chat/budget.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { Field } from "../ui/form.tsx";
import { formatCost } from "../ui/format.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";

/** The budgets of a project, or with none those of the server. */
export function BudgetForm({ projectId }: { projectId?: string }): ReactNode {
  const query = projectId ? { projectId } : {};
  const queryKey = ["budget", query];
  const reading = useQuery({ queryKey, queryFn: () => unwrap(api.budget.$get({ query })), gcTime: 0 });
  const saving = useMutation({
    mutationFn: (json: BudgetChanges) => unwrap(api.budget.$patch({ query, json })),
    onSuccess: (saved) => {
      cache.setQueryData(queryKey, saved);
      showToast({ text: "Saved." });
    },
  });
  const budget = reading.data;
  if (!budget) return reading.error && <ErrorNotice error={reading.error} retry={reading.refetch} />;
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
        const typed = [...new FormData(event.currentTarget)];
        saving.mutate(Object.fromEntries(typed.map(([name, text]) => [name, text === "" ? null : Number(text)])));
      }}
    >
      <p className="text-muted">
        In US dollars of estimated cost, for {projectId ? "this project" : "all projects together"}. A turn warns when
        one is nearly used up, and stops when it is reached.
      </p>
      <div className="grid gap-4 sm:grid-cols-3">
        {fields.map(({ name, label, hint }) => (
          <Field key={name} label={label} hint={hint}>
            {(field) => (
              <input
                {...field}
                name={name}
                type="number"
                min={0}
                step="any"
                placeholder="No limit"
                defaultValue={budget[name] ?? ""}
              />
            )}
          </Field>
        ))}
      </div>
      <Button type="submit" disabled={saving.isPending}>
        Save budgets
      </Button>
    </form>
  );
}
