import { type ReactNode, useId } from "react";
import type { TriggerChanges } from "../../src/chat/trigger.ts";
import { describeSchedule } from "../../src/wording/trigger.ts";
import { explain } from "../api/failure.ts";
import { Field } from "../ui/form.tsx";
import { useNextRuns } from "./queries.ts";

interface ScheduleFieldsProps {
  cron: string;
  timeZone: string;
  onChange: (changes: TriggerChanges) => void;
}

export function ScheduleFields({ cron, timeZone, onChange }: ScheduleFieldsProps): ReactNode {
  const zones = useId();
  const { data, error } = useNextRuns(cron, timeZone);
  const inZone = (time: string): string =>
    new Date(time).toLocaleString(undefined, { timeZone: timeZone.trim(), dateStyle: "full", timeStyle: "long" });
  return (
    <div className="grid gap-4 sm:grid-cols-2">
      <div className="space-y-4">
        <Field label="Cron line" name="cron" hint="Minute, hour, day, month and weekday, as in 30 9 * * MON-FRI.">
          {(field) => (
            <input
              {...field}
              required
              spellCheck={false}
              className={`${field.className} font-mono`}
              value={cron}
              onChange={({ target }) => onChange({ cron: target.value })}
            />
          )}
        </Field>
        <Field label="Time zone" name="timeZone">
          {(field) => (
            <input
              {...field}
              required
              list={zones}
              value={timeZone}
              onChange={({ target }) => onChange({ timeZone: target.value })}
            />
          )}
        </Field>
        <datalist id={zones}>
          {Intl.supportedValuesOf("timeZone").map((zone) => (
            <option key={zone} value={zone} />
          ))}
        </datalist>
      </div>
      <section aria-label="Next runs" className="card min-h-36 space-y-1 px-3 py-2 wrap-anywhere">
        <p className="font-medium">Next runs</p>
        {data && <p className="first-letter:uppercase">{describeSchedule(cron.trim())}</p>}
        {error && <p className="text-bad">{explain(error).detail}</p>}
        <ol className="space-y-1 text-xs text-muted">
          {data?.nextRuns.map((time) => (
            <li key={time}>{inZone(time)}</li>
          ))}
        </ol>
      </section>
    </div>
  );
}
