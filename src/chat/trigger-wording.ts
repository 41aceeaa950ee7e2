import { plural } from "./amounts.ts";
import type { Trigger, TriggerEvent } from "./trigger.ts";

const eventWording: Record<TriggerEvent, string> = {
  turn_ended: "when a turn ends",
  turn_failed: "when a turn fails",
  chat_archived: "when a chat is archived",
};

export function describeSource({ cron, timeZone, event }: Pick<Trigger, "cron" | "timeZone" | "event">): string {
  if (cron !== null) return `${cron} (${timeZone})`;
  return event === null ? "on a webhook" : eventWording[event];
}

export function describeState({ paused, failures }: Trigger): string {
  if (!paused) return "active";
  return failures === 0 ? "paused" : `paused after ${plural(failures, "failed run")}`;
}
