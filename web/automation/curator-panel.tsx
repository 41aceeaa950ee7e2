import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import type { Curator } from "../../src/chat/curator.ts";
import { limits } from "../../src/chat/limits.ts";
import { describeCost } from "../../src/wording/cost.ts";
import { api, unwrap } from "../api/client.ts";
import { useProjects } from "../api/queries.ts";
import { ModelField } from "../projects/model-field.tsx";
import { Button, buttonClass } from "../ui/button.tsx";
import { Facts } from "../ui/facts.tsx";
import { Checkbox, Select } from "../ui/form.tsx";
import { formatMoment } from "../ui/format.ts";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { SettingsForm } from "../ui/settings-form.tsx";
import { useEdits } from "../ui/unsaved.ts";
import { useCurator } from "./queries.ts";
import { NoProject } from "./trigger-page.tsx";

export function CuratorPanel({ projectId }: { projectId?: string }): ReactNode {
  const projects = useProjects().data;
  const id = projectId ?? projects?.[0]?.id;
  if (!projects || !id) return projects && <NoProject />;
  return (
    <div className="space-y-4">
      <p className="text-muted">
        Once a project has gone quiet, a cheap model brings its OVERVIEW.md and CHANGELOG.md up to date, and gives its
        chats better titles. What you wrote stays.
      </p>
      <Select
        label="Project"
        choices={projects.map(({ id, name }) => ({ value: id, label: name }))}
        value={id}
        onChange={(chosen) => navigate(`/automation/curator/${chosen}`, { replace: true })}
      />
      <ProjectCurator key={id} id={id} />
    </div>
  );
}

function ProjectCurator({ id }: { id: string }): ReactNode {
  const { data: curator, error, refetch } = useCurator(id);
  const starting = useMutation({
    mutationFn: () => unwrap(api.projects[":id"].curator.runs.$post({ param: { id } })),
    onSuccess: () => refetch(),
  });
  if (!curator) return error && <ErrorNotice error={error} retry={refetch} />;
  const { running, lastRunAt, nextRunAt } = curator;
  const facts = {
    "Last run": running ? "Running now" : lastRunAt ? formatMoment(lastRunAt) : "Never",
    "Next run": nextRunAt && formatMoment(nextRunAt),
    "Cost so far": describeCost(curator),
  };
  return (
    <>
      {curator.error && <Notice tone="bad" detail="Its last run failed." remedy={curator.error} />}
      <div className="card space-y-2 px-3 py-2.5">
        <Facts facts={facts} />
        <div className="flex gap-2">
          <Button disabled={running || starting.isPending} onClick={() => starting.mutate()}>
            Run now
          </Button>
          <Link href={`/projects/${id}/files`} className={buttonClass("quiet")}>
            See the files
          </Link>
        </div>
      </div>
      <CuratorSettings curator={curator} onSaved={refetch} />
    </>
  );
}

function CuratorSettings({ curator, onSaved }: { curator: Curator; onSaved: () => Promise<unknown> }): ReactNode {
  const edits = useEdits(`curator:${curator.projectId}`, curator);
  const { shown, changes, change, unreadable } = edits;
  const save = (): Promise<unknown> =>
    unwrap(api.projects[":id"].curator.$patch({ param: { id: curator.projectId }, json: changes })).then(onSaved);
  return (
    <SettingsForm parts={[{ ...edits, save }]}>
      <Checkbox
        label="Run by itself"
        hint="On by default only in a notebook."
        checked={shown.enabled}
        onChange={(enabled) => change({ enabled })}
      />
      <Checkbox
        label="Start new chats with the overview"
        hint="While it runs by itself. Chats that have begun are not touched."
        checked={shown.startWithOverview}
        onChange={(startWithOverview) => change({ startWithOverview })}
      />
      <div className="grid gap-4 sm:grid-cols-2">
        <ModelField
          label="Model"
          fallback="The provider’s cheapest"
          value={shown.model}
          onChange={(model) => change({ model })}
        />
        <NumberField
          rule={{ kind: "positive", most: limits.longestWaitMinutes }}
          name="quietMinutes"
          label="Minutes of quiet before it runs"
          unreadable={unreadable}
          value={shown.quietMinutes}
          onChange={(quietMinutes) => change({ quietMinutes })}
        />
      </div>
    </SettingsForm>
  );
}
