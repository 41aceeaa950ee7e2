import type { Trigger, TriggerEvent } from "../../src/chat/trigger.ts";
import type { Choice } from "../ui/menu.tsx";

export type Source = "cron" | TriggerEvent | "webhook";

export const sources: Choice<Source>[] = [
  { value: "cron", label: "On a schedule" },
  { value: "turn_ended", label: "When a turn ends", hint: "Only a turn that you or a program of yours sent." },
  { value: "turn_failed", label: "When a turn fails", hint: "Only a turn that you or a program of yours sent." },
  { value: "chat_archived", label: "When a chat is archived" },
  { value: "webhook", label: "On a signed webhook", hint: "Its payload follows the prompt, as data." },
];

export const chatChoices: Choice<Trigger["runIn"]>[] = [
  { value: "new", label: "A new chat each time" },
  { value: "standing", label: "One chat of its own", hint: "Each run remembers the ones before." },
];

export const missedChoices: Choice<Trigger["missed"]>[] = [
  { value: "once", label: "Run once, when it is back" },
  { value: "skip", label: "Skip them" },
];

export const overlapChoices: Choice<Trigger["overlap"]>[] = [
  { value: "skip", label: "Skip the new run" },
  { value: "queue", label: "Queue the new run" },
];
