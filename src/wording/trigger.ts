import cronstrue from "cronstrue";
import type { Trigger, TriggerEvent } from "../chat/trigger.ts";
import { plural } from "./amounts.ts";

const eventWording: Record<TriggerEvent, string> = {
  turn_ended: "when a turn ends",
  turn_failed: "when a turn fails",
  chat_archived: "when a chat is archived",
};

export function describeSource({ cron, timeZone, event, githubEvents }: Trigger): string {
  if (cron !== null) return `${describeSchedule(cron)} (${timeZone})`;
  if (event !== null) return eventWording[event];
  return githubEvents ? `on GitHub's ${githubEvents.join(", ")}` : "on a webhook";
}

/** Words a schedule, as in "at 09:30, Monday through Friday". A line that has no wording is given as it is. */
export function describeSchedule(cron: string): string {
  try {
    const words = cronstrue.toString(cron, { use24HourTimeFormat: true });
    const sentence = words.charAt(0).toLowerCase() + words.slice(1);
    return /^at [\d:]+((,| and) [\d:]+)*$/.test(sentence) ? `every day ${sentence}` : sentence;
  } catch {
    return cron;
  }
}

/** Returns the GitHub events in a list that a person typed. */
export function splitEvents(typed: string): string[] {
  return typed.split(/[\s,]+/).filter(Boolean);
}

export function describeState({ paused, failures }: Trigger): string {
  if (!paused) return "active";
  return failures === 0 ? "paused" : `paused after ${plural(failures, "failed run")}`;
}
