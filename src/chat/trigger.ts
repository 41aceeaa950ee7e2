import { z } from "zod";
import { oneLine } from "../base/text.ts";
import { limits } from "./limits.ts";
import { PlanCost } from "./payer.ts";
import { Label, Permissions } from "./project.ts";
import { Retirement } from "./retirement.ts";

export const TriggerEvent = z.enum(["turn_ended", "turn_failed", "chat_archived"]);
export type TriggerEvent = z.infer<typeof TriggerEvent>;

const CronLine = z.string().max(limits.labelChars).overwrite(oneLine);
const TimeZone = z.string().trim().max(limits.labelChars).meta({ description: "Such as `Europe/Berlin`." });

const GitHubEvent = z
  .string()
  .trim()
  .max(limits.labelChars)
  .regex(/^[a-z][a-z\d_]*(\.[\w-]+)?$/, "Name an event as GitHub does, such as push or pull_request.opened")
  .refine((name) => name !== "ping", "GitHub's ping never starts a run, so leave it out");

const TriggerSettings = z.object({
  name: Label,
  prompt: z.string().max(limits.instructionsChars).regex(/\S/, "Must not be blank"),
  cron: CronLine.nullable().meta({ description: "Five fields, or six with seconds first." }),
  timeZone: TimeZone,
  event: TriggerEvent.nullable(),
  webhook: z.boolean().meta({ description: "It fires on a signed `POST /hooks/{id}`." }),
  githubEvents: z
    .array(GitHubEvent)
    .min(1, "Name at least one event, or give null for all")
    .max(limits.githubEvents)
    .nullable()
    .meta({ description: "Its webhook fires only on these, as `push` or `pull_request.opened`. Null is all." }),
  model: z.string().nullable().meta({ description: "Null follows the project." }),
  permissions: Permissions.nullable().meta({ description: "Null follows the project." }),
  budgetUsd: z.number().positive().nullable().meta({ description: "The most that one run may cost." }),
  runIn: z.enum(["new", "standing"]).meta({ description: "A new chat for each run, or one chat of its own for all." }),
  missed: z.enum(["once", "skip"]).meta({ description: "What becomes of runs that fell due while no server ran." }),
  overlap: z.enum(["skip", "queue"]).meta({ description: "What becomes of a run while the one before still goes." }),
  approvalMinutes: z
    .number()
    .positive()
    .max(limits.longestWaitMinutes)
    .meta({ description: "How long a run waits for an approval before it is stopped." }),
  paused: z.boolean(),
});

export const Trigger = TriggerSettings.extend({
  id: z.string(),
  retirement: Retirement.optional().meta({ description: "Only where one trigger is read: its model is retired." }),
  projectId: z.string(),
  chatId: z.string().nullable().meta({ description: "Its standing chat, once it has one." }),
  failures: z.number().meta({ description: "Runs that failed in a row. Enough of them pause it." }),
  nextRunAt: z.string().nullable(),
  createdAt: z.string(),
}).meta({ id: "Trigger" });
export type Trigger = z.infer<typeof Trigger>;

export const TriggerWithSecret = Trigger.extend({
  secret: z.string().optional().meta({ description: "Signs its webhook. It is shown only when it is made." }),
}).meta({ id: "TriggerWithSecret" });
export type TriggerWithSecret = z.infer<typeof TriggerWithSecret>;

export const TriggerChanges = TriggerSettings.partial().strict();
export type TriggerChanges = z.infer<typeof TriggerChanges>;

export const NewTrigger = TriggerChanges.required({ name: true, prompt: true });
export type NewTrigger = z.infer<typeof NewTrigger>;

export const Schedule = z.object({ cron: CronLine, timeZone: TimeZone.optional() });
export type Schedule = z.infer<typeof Schedule>;

export const TriggerRun = z
  .object({
    id: z.string(),
    triggerId: z.string(),
    cause: z.enum(["schedule", "event", "webhook", "manual"]),
    status: z.enum(["queued", "running", "done", "failed", "stopped", "interrupted", "skipped"]).meta({
      description: "`queued` waits for the run before it. `running` lasts as long as its child chats and wake-ups.",
    }),
    detail: z.string().nullable().meta({ description: "Why it was skipped, was late or failed." }),
    chatId: z.string().nullable(),
    turnId: z.string().nullable(),
    estimatedCostUsd: z.number().nullable().meta({ description: "With its child chats and wake-ups." }),
    planCostUsd: PlanCost,
    createdAt: z.string(),
    endedAt: z.string().nullable(),
  })
  .meta({ id: "TriggerRun" });
export type TriggerRun = z.infer<typeof TriggerRun>;
