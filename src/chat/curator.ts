import { z } from "zod";
import { limits } from "./limits.ts";
import { PlanCost } from "./payer.ts";

const CuratorSettings = z.object({
  enabled: z.boolean().meta({ description: "By default only in a notebook." }),
  model: z.string().nullable().meta({ description: "Null takes the cheapest model of the project's provider." }),
  quietMinutes: z
    .number()
    .positive()
    .max(limits.longestWaitMinutes)
    .meta({ description: "How long after the project's last turn it runs." }),
  startWithOverview: z.boolean().meta({ description: "While it is enabled, a new chat is given OVERVIEW.md." }),
});

export const Curator = CuratorSettings.extend({
  projectId: z.string(),
  running: z.boolean(),
  nextRunAt: z.string().nullable(),
  lastRunAt: z.string().nullable(),
  error: z.string().nullable().meta({ description: "Why its last run failed." }),
  estimatedCostUsd: z.number().meta({ description: "Of all its runs." }),
  planCostUsd: PlanCost,
}).meta({ id: "Curator" });
export type Curator = z.infer<typeof Curator>;

export const CuratorChanges = CuratorSettings.partial().strict();
export type CuratorChanges = z.infer<typeof CuratorChanges>;
