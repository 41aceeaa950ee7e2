import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { SelfDrivingChanges } from "../../src/chat/self-driving.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox, Field } from "../ui/form.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";

const caps = [
  { name: "maxDepth", label: "Depth", hint: "1 allows children, 2 grandchildren.", step: 1 },
  { name: "maxChildren", label: "Children", hint: "Of any one chat.", step: 1 },
  { name: "maxTurns", label: "Turns", hint: "Messages to children, and wake-ups.", step: 1 },
  { name: "maxUsd", label: "Spend", hint: "In US dollars, for all of those turns.", step: "any" },
] as const;

export function SelfDrivingForm({ projectId }: { projectId: string }): ReactNode {
  const route = api.projects[":id"]["self-driving"];
  const param = { id: projectId };
  const queryKey = ["self-driving", projectId];
  const { data, error, refetch } = useQuery({ queryKey, queryFn: () => unwrap(route.$get({ param })), gcTime: 0 });
  const [switchedTo, switchTo] = useState<boolean>();
  const saving = useMutation({
    mutationFn: (json: SelfDrivingChanges) => unwrap(route.$patch({ param, json })),
    onSuccess: (saved) => {
      cache.setQueryData(queryKey, saved);
      showToast({ text: "Saved." });
    },
  });
  if (!data) return error && <ErrorNotice error={error} retry={refetch} />;
  const enabled = switchedTo ?? data.enabled;
  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        const typed = [...new FormData(event.currentTarget)].map(([name, text]) => [name, Number(text)]);
        saving.mutate({ ...Object.fromEntries(typed), enabled });
      }}
    >
      <Checkbox
        label="Let agents start chats"
        hint="An agent can read this project’s chats, hand work to child chats and schedule its own wake-ups. The caps count afresh from each message of yours."
        checked={enabled}
        onChange={switchTo}
      />
      <div className="grid grid-cols-2 gap-4 sm:grid-cols-4">
        {caps.map(({ name, label, hint, step }) => (
          <Field key={name} label={label} hint={hint}>
            {(field) => (
              <input {...field} required name={name} type="number" min={0} step={step} defaultValue={data[name]} />
            )}
          </Field>
        ))}
      </div>
      <Button type="submit" disabled={saving.isPending}>
        Save self-driving
      </Button>
    </form>
  );
}
