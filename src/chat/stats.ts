import { z } from "zod";
import { RefreshSum } from "./keep-warm.ts";
import { PlanCost } from "./payer.ts";
import { TokenTotals } from "./turn.ts";

const Sum = TokenTotals.extend({
  turns: z.number(),
  uncachedTokens: z.number(),
  estimatedCostUsd: z.number().meta({ description: "An estimate, without the turns whose price is unknown." }),
  planCostUsd: PlanCost,
  unpricedTurns: z.number(),
}).meta({ id: "Sum" });
export type Sum = z.infer<typeof Sum>;

const Groups = z.array(Sum.extend({ key: z.string(), label: z.string() }));

export const Stats = z
  .object({
    total: Sum,
    importedCostUsd: z
      .number()
      .meta({ description: "The part of the total that imported turns cost elsewhere. No budget counts it." }),
    refreshes: RefreshSum,
    byReason: Groups,
    byProject: Groups,
    byModel: Groups,
    byAccount: Groups,
    byCacheMiss: Groups,
    byDay: Groups.meta({ description: "Days are in UTC." }),
  })
  .meta({ id: "Stats" });
export type Stats = z.infer<typeof Stats>;
