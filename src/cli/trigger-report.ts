import { oneLine } from "../base/text.ts";
import type { Trigger, TriggerRun, TriggerWithSecret } from "../chat/trigger.ts";
import { formatTypedNumber } from "../text/typed-number.ts";
import { formatExactCost } from "../wording/amounts.ts";
import { describeSource, describeState } from "../wording/trigger.ts";
import { costText, localTime, shortId, table } from "./output.ts";

export function tableOfTriggers(triggers: Trigger[]): string {
  const rows = triggers.map((trigger) => [
    shortId(trigger.id),
    describeSource(trigger),
    trigger.nextRunAt ? localTime(trigger.nextRunAt) : "",
    describeState(trigger),
    trigger.name,
  ]);
  return table(["TRIGGER", "FIRES", "NEXT RUN", "STATE", "NAME"], rows);
}

export function describeTrigger(trigger: TriggerWithSecret, nextRuns: string[]): string {
  const { id, name, prompt, timeZone, webhook, secret, budgetUsd } = trigger;
  const inZone = (time: string): string => new Date(time).toLocaleString("sv", { timeZone });
  const facts = {
    Fires: describeSource(trigger),
    "Cron line": trigger.cron ?? "",
    "Next runs": nextRuns.map(inZone).join(", "),
    Webhook: webhook ? `POST /hooks/${id}` : "",
    Secret: secret ? `${secret} (shown only now)` : "",
    Prompt: oneLine(prompt),
    Model: trigger.model ?? "the project's",
    Permissions: `${trigger.permissions ?? "the project's"}; it waits ${formatTypedNumber(trigger.approvalMinutes)} min for an approval`,
    Budget: budgetUsd === null ? "" : `${formatExactCost(budgetUsd)} a run`,
    "Runs in": trigger.runIn === "new" ? "a new chat each time" : "one standing chat",
    Missed: trigger.missed,
    Overlap: trigger.overlap,
  };
  const lines = Object.entries(facts).flatMap(([label, value]) => (value ? `${label.padEnd(12)} ${value}` : []));
  return [`${name} (${shortId(id)}), ${describeState(trigger)}`, ...lines].join("\n");
}

export function tableOfRuns(runs: TriggerRun[]): string {
  const rows = runs.map(({ createdAt, cause, status, chatId, turnId, endedAt, detail, ...cost }) => [
    localTime(createdAt),
    cause,
    status,
    shortId(chatId ?? ""),
    turnId && endedAt ? costText(cost) : "",
    detail ?? "",
  ]);
  return table(["TIME", "CAUSE", "STATUS", "CHAT", "COST", "DETAIL"], rows);
}
