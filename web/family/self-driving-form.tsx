import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { SelfDrivingChanges } from "../../src/chat/self-driving.ts";
import type { NumberRule } from "../../src/chat/typed-number.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox } from "../ui/form.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { showToast } from "../ui/toasts.tsx";

const upTo = (most: number): NumberRule => ({ kind: "whole", least: 0, most });

const caps = [
  { name: "maxDepth", label: "Depth", hint: "1 allows children, 2 grandchildren.", rule: upTo(limits.familyDepth) },
  { name: "maxChildren", label: "Children", hint: "Of any one chat.", rule: upTo(limits.childrenPerErrand) },
  { name: "maxTurns", label: "Turns", hint: "Messages to children, and wake-ups.", rule: upTo(limits.turnsPerErrand) },
  { name: "maxUsd", label: "Spend", hint: "In US dollars, for all of those turns.", rule: { kind: "dollars" } },
] as const;

export function SelfDrivingForm({ projectId }: { projectId: string }): ReactNode {
  const route = api.projects[":id"]["self-driving"];
  const param = { id: projectId };
  const queryKey = ["self-driving", projectId];
  const { data, error, refetch } = useQuery({ queryKey, queryFn: () => unwrap(route.$get({ param })), gcTime: 0 });
  const [changes, setChanges] = useState<SelfDrivingChanges>({});
  const saving = useMutation({
    mutationFn: (json: SelfDrivingChanges) => unwrap(route.$patch({ param, json })),
    onSuccess: (saved) => {
      cache.setQueryData(queryKey, saved);
      setChanges({});
      showToast({ text: "Saved." });
    },
  });
  if (!data) return error && <ErrorNotice error={error} retry={refetch} />;
  const shown = { ...data, ...changes };
  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        saving.mutate(changes);
      }}
    >
      <Checkbox
        label="Let agents start chats"
        hint="An agent can read this project’s chats, hand work to child chats and schedule its own wake-ups. The caps count afresh from each message of yours."
        checked={shown.enabled}
        onChange={(enabled) => setChanges({ ...changes, enabled })}
      />
      <div className="grid grid-cols-2 gap-4 sm:grid-cols-4">
        {caps.map(({ name, label, hint, rule }) => (
          <NumberField
            key={name}
            label={label}
            hint={hint}
            rule={rule}
            value={shown[name]}
            onChange={(cap: number) => setChanges({ ...changes, [name]: cap })}
          />
        ))}
      </div>
      <Button type="submit" disabled={saving.isPending}>
        Save self-driving
      </Button>
    </form>
  );
}
