import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { SelfDrivingChanges } from "../../src/chat/self-driving.ts";
import type { NumberRule } from "../../src/text/typed-number.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { Checkbox } from "../ui/form.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { NumberField } from "../ui/number-field.tsx";
import type { SettingsPart } from "../ui/settings-form.tsx";
import { type Edits, useEdits } from "../ui/unsaved.ts";

const upTo = (most: number): NumberRule => ({ kind: "whole", least: 0, most });

const caps = [
  { name: "maxDepth", label: "Depth", hint: "1 allows children, 2 grandchildren.", rule: upTo(limits.familyDepth) },
  { name: "maxChildren", label: "Children", hint: "Of any one chat.", rule: upTo(limits.childrenPerRootRun) },
  { name: "maxTurns", label: "Turns", hint: "Messages to children, and wake-ups.", rule: upTo(limits.turnsPerRootRun) },
  { name: "maxUsd", label: "Spend", hint: "In US dollars, for all of those turns.", rule: { kind: "dollars" } },
] as const;

interface SelfDrivingEdits extends Edits<SelfDrivingChanges>, SettingsPart {
  reading: UseQueryResult<Required<SelfDrivingChanges>>;
}

export function useSelfDrivingEdits(projectId: string): SelfDrivingEdits {
  const route = api.projects[":id"]["self-driving"];
  const param = { id: projectId };
  const queryKey = ["self-driving", projectId];
  const reading = useQuery({ queryKey, queryFn: () => unwrap(route.$get({ param })), gcTime: 0 });
  const edits = useEdits<SelfDrivingChanges>(`self-driving:${projectId}`, reading.data ?? {});
  const save = async (): Promise<unknown> =>
    cache.setQueryData(queryKey, await unwrap(route.$patch({ param, json: edits.changes })));
  return { ...edits, save, reading };
}

export function SelfDrivingFields({ reading, changes, change, unreadable }: SelfDrivingEdits): ReactNode {
  const { data, error, refetch } = reading;
  if (!data) return error && <ErrorNotice error={error} retry={refetch} />;
  const shown = { ...data, ...changes };
  return (
    <div className="space-y-3">
      <Checkbox
        label="Let agents start chats"
        hint="An agent can read this project’s chats, hand work to child chats and schedule its own wake-ups. The caps count afresh from each message of yours."
        checked={shown.enabled}
        onChange={(enabled) => change({ enabled })}
      />
      <div className="grid grid-cols-2 gap-4 sm:grid-cols-4">
        {caps.map(({ name, label, hint, rule }) => (
          <NumberField
            key={name}
            name={name}
            label={label}
            hint={hint}
            rule={rule}
            unreadable={unreadable}
            value={shown[name]}
            onChange={(cap: number) => change({ [name]: cap })}
          />
        ))}
      </div>
    </div>
  );
}
