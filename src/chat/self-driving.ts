import { z } from "zod";
import { Chat } from "./chat.ts";
import { limits } from "./limits.ts";
import { PlanCost } from "./payer.ts";
import { CancelledPrompts } from "./turn.ts";

/** The caps count per root run: all that agents set going from one turn which no agent sent. */
export const SelfDriving = z
  .object({
    enabled: z.boolean(),
    maxDepth: z.int().min(0).max(limits.familyDepth).meta({ description: "1 allows children, 2 grandchildren." }),
    maxChildren: z.int().min(0).max(limits.childrenPerRootRun).meta({ description: "Of one chat, in one root run." }),
    maxTurns: z
      .int()
      .min(0)
      .max(limits.turnsPerRootRun)
      .meta({ description: "Messages and wake-ups in one root run." }),
    maxUsd: z.number().positive().meta({ description: "The most that one root run may cost." }),
  })
  .meta({ id: "SelfDriving" });
export type SelfDriving = z.infer<typeof SelfDriving>;

export const SelfDrivingChanges = SelfDriving.partial().strict();
export type SelfDrivingChanges = z.infer<typeof SelfDrivingChanges>;

export const WakeUp = z
  .object({ id: z.string(), chatId: z.string(), dueAt: z.string(), text: z.string() })
  .meta({ id: "WakeUp" });
export type WakeUp = z.infer<typeof WakeUp>;

const Relative = Chat.pick({ id: true, projectId: true, title: true, status: true, permissions: true }).extend({
  parentId: z.string().nullable(),
  depth: z.number(),
  estimatedCostUsd: z.number(),
  planCostUsd: PlanCost,
});
export type Relative = z.infer<typeof Relative>;

export const Family = z
  .object({
    chats: z.array(Relative).meta({ description: "The whole tree from its root, each chat before its children." }),
    wakeUps: z.array(WakeUp).meta({ description: "Those that any of them has scheduled, soonest first." }),
    cancelled: CancelledPrompts,
  })
  .meta({ id: "Family" });
export type Family = z.infer<typeof Family>;
