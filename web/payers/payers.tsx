import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { PayerState } from "../../src/chat/payer.ts";
import { describePayerState } from "../../src/wording/payer.ts";
import { allPages, api, unwrap } from "../api/client.ts";
import { useStatus } from "../api/queries.ts";
import { Wording } from "../ui/notice.tsx";
import { Section } from "../ui/page.tsx";
import { PlanLimits } from "./plan-limits.tsx";

/** The list is read again whenever the tab is shown, as after the user has signed in at a terminal. */
export function Payers({ title, only }: { title: string; only?: (state: PayerState) => boolean }): ReactNode {
  const queryFn = (): Promise<PayerState[]> => allPages((query) => unwrap(api.payers.$get({ query })));
  const all = useQuery({ queryKey: ["payers"], queryFn, staleTime: 0 }).data ?? [];
  const states = only ? all.filter(only) : all;
  const isDemo = useStatus().data?.demo;
  if (states.length === 0) return null;
  if (isDemo)
    return (
      <Section title={title}>
        <p className="text-muted">Nobody, in the demo.</p>
      </Section>
    );
  return (
    <Section title={title}>
      <ul className="card divide-y">
        {states.map((state) => (
          <li key={`${state.provider}/${state.account}`} className="space-y-2 px-3 py-2.5 wrap-anywhere">
            <div>
              <p className="font-medium">
                {state.provider}
                {all.filter(({ provider }) => provider === state.provider).length > 1 && `, account ${state.account}`}
              </p>
              <p className="text-muted">
                <Wording text={describePayerState(state)} />
                {state.payer?.kind === "plan" && state.limits.length === 0 && " Its limits show after the next turn."}
              </p>
            </div>
            <PlanLimits limits={state.limits} />
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function hasPlan({ payer }: PayerState): boolean {
  return payer?.kind === "plan" || payer?.kind === "extra_usage";
}
