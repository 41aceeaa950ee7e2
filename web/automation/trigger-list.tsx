import { AlarmClock, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { describeSource, describeState } from "../../src/wording/trigger.ts";
import { useProjects } from "../api/queries.ts";
import { buttonClass } from "../ui/button.tsx";
import { formatMoment } from "../ui/format.ts";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { useTriggers } from "./queries.ts";

export function TriggerList(): ReactNode {
  const { data: triggers, error, refetch } = useTriggers();
  const projectNames = new Map(useProjects().data?.map(({ id, name }) => [id, name]));
  if (!triggers) return error && <ErrorNotice error={error} retry={refetch} />;
  const add = (
    <Link href="/automation/triggers/new" className={buttonClass("primary")}>
      <Plus /> New trigger
    </Link>
  );
  if (triggers.length === 0) {
    return (
      <Empty icon={AlarmClock} title="No triggers yet">
        <p>A trigger sends a prompt while you are away: on a schedule, on an event, or on a webhook.</p>
        {add}
      </Empty>
    );
  }
  return (
    <div className="space-y-3">
      {add}
      <ul className="card divide-y">
        {triggers.map((trigger) => (
          <li key={trigger.id}>
            <Link
              href={`/automation/triggers/${trigger.id}`}
              className="flex flex-wrap items-center justify-between gap-x-3 px-3 py-2.5 wrap-anywhere hover:bg-fill"
            >
              <span className="min-w-0 font-medium">
                {trigger.name}
                <span className="block font-normal text-muted">
                  {projectNames.get(trigger.projectId)} · {describeSource(trigger)}
                </span>
              </span>
              <span className={trigger.paused && trigger.failures > 0 ? "text-bad" : "text-muted"}>
                {trigger.nextRunAt ? `next ${formatMoment(trigger.nextRunAt)}` : describeState(trigger)}
              </span>
            </Link>
          </li>
        ))}
      </ul>
    </div>
  );
}
