import type { ReactNode } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { Trigger, TriggerChanges } from "../../src/chat/trigger.ts";
import { ModelField } from "../projects/model-field.tsx";
import { permissionChoices } from "../projects/permissions.ts";
import { Field, Form, Select, SubmitButton } from "../ui/form.tsx";
import { NumberField } from "../ui/number-field.tsx";
import { UnsavedNote } from "../ui/settings-form.tsx";
import { useEdits } from "../ui/unsaved.ts";
import { GitHubEventsField } from "./github-events-field.tsx";
import { ScheduleFields } from "./schedule-fields.tsx";
import { chatChoices, missedChoices, overlapChoices, type Source, sources } from "./trigger-choices.ts";

type Settings = Pick<Trigger, keyof TriggerChanges>;

const everyMorning = "0 9 * * *";
const asTheProject = { value: "", label: "As the project" } as const;

export function blankTrigger(): Settings {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const source = { cron: everyMorning, timeZone, event: null, webhook: false, githubEvents: null };
  const terms = { model: null, permissions: null, budgetUsd: null, approvalMinutes: limits.approvalMinutes };
  return { name: "", prompt: "", ...source, ...terms, runIn: "new", missed: "once", overlap: "skip", paused: false };
}

function settingsOf(source: Source): TriggerChanges {
  if (source === "cron")
    return { cron: everyMorning, event: null, webhook: false, githubEvents: null, overlap: "skip" };
  const webhook = source === "webhook";
  return { cron: null, event: webhook ? null : source, webhook, githubEvents: null, overlap: "queue" };
}

interface TriggerFormProps {
  /** Unsaved input is stored under this name. */
  name: string;
  saved: Settings;
  action: string;
  /** This receives only what the user changed. */
  save: (changes: TriggerChanges) => Promise<void>;
  /** These fields appear beside the name. */
  children?: ReactNode;
}

export function TriggerForm({ name, saved, action, save, children }: TriggerFormProps): ReactNode {
  const { shown, changes, isChanged, change, unreadable, forget } = useEdits(name, saved);
  return (
    <Form className="space-y-4" submit={() => save(changes).then(forget)}>
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label="Name" name="name">
          {(field) => (
            <input {...field} required value={shown.name} onChange={({ target }) => change({ name: target.value })} />
          )}
        </Field>
        {children}
      </div>
      <Field label="Prompt" name="prompt">
        {(field) => (
          <textarea
            {...field}
            required
            rows={4}
            value={shown.prompt}
            onChange={({ target }) => change({ prompt: target.value })}
          />
        )}
      </Field>
      <Select
        label="Fires"
        choices={sources}
        value={shown.event ?? (shown.webhook ? "webhook" : "cron")}
        onChange={(source) => change(settingsOf(source))}
      />
      {shown.cron !== null && <ScheduleFields cron={shown.cron} timeZone={shown.timeZone} onChange={change} />}
      {shown.webhook && (
        <GitHubEventsField events={shown.githubEvents} onChange={(githubEvents) => change({ githubEvents })} />
      )}
      <div className="grid gap-4 sm:grid-cols-2">
        <ModelField
          label="Model"
          fallback={asTheProject.label}
          value={shown.model}
          onChange={(model) => change({ model })}
        />
        <Select label="Runs in" choices={chatChoices} value={shown.runIn} onChange={(runIn) => change({ runIn })} />
        <Select
          label="Permissions"
          choices={[asTheProject, ...permissionChoices]}
          value={shown.permissions ?? ""}
          onChange={(permissions) => change({ permissions: permissions || null })}
        />
        <NumberField
          rule={{ kind: "positive", most: limits.longestWaitMinutes }}
          label="Minutes to wait for an approval"
          name="approvalMinutes"
          hint="Then the run is stopped. It never approves itself."
          unreadable={unreadable}
          value={shown.approvalMinutes}
          onChange={(approvalMinutes) => change({ approvalMinutes })}
        />
        <Select
          label="Runs missed while the server was off"
          choices={missedChoices}
          value={shown.missed}
          onChange={(missed) => change({ missed })}
        />
        <Select
          label="While the last run still goes"
          choices={overlapChoices}
          value={shown.overlap}
          onChange={(overlap) => change({ overlap })}
        />
        <NumberField
          label="Budget for one run, in dollars"
          name="budgetUsd"
          rule={{ kind: "dollars" }}
          whenEmpty="No limit"
          unreadable={unreadable}
          value={shown.budgetUsd}
          onChange={(budgetUsd) => change({ budgetUsd })}
        />
      </div>
      <div className="flex items-center justify-between gap-3">
        <SubmitButton look="primary" disabled={!isChanged}>
          {action}
        </SubmitButton>
        <UnsavedNote isChanged={isChanged} discard={forget} />
      </div>
    </Form>
  );
}
