import { z } from "zod";
import { Label, Permissions } from "./project.ts";

/** Who sent a turn's prompt, where that was not a person. */
export const Starter = z
  .object({
    kind: z.enum(["trigger", "curator", "token", "parent", "child", "wake_up", "host"]),
    id: z.string().nullable().meta({ description: "Of the trigger, the token, or the parent or child chat." }),
    label: Label.meta({ description: "Its name at the time." }),
  })
  .meta({ id: "Starter" });
export type Starter = z.infer<typeof Starter>;

/** What automation adds to a send. No client can state these: they come from who the caller is. */
export const TurnTerms = z.strictObject({
  startedBy: Starter.nullish(),
  /** These apply to this turn only, in place of the chat's. */
  permissions: Permissions.nullish(),
  /** The most that this turn may cost. The project's and the server's budgets hold as well. */
  budgetUsd: z.number().positive().nullish(),
  /** The turn that set off the agents' own work of which this one is part. */
  errandId: z.string().nullish(),
  /** The words are not the owner's, so an `@path` in them attaches no file. */
  untrusted: z.boolean().optional(),
});
export type TurnTerms = z.infer<typeof TurnTerms>;
