import { z } from "zod";

const Dollars = z.number().positive("Give an amount above 0, or null for no limit").nullable();

const BudgetLimits = z.object({
  turnUsd: Dollars.meta({ description: "For each turn, also one that a plan covers." }),
  dayUsd: Dollars.meta({ description: "For what is billed in a day, in UTC." }),
  totalUsd: Dollars.meta({ description: "For all that was ever billed." }),
});
export type BudgetLimits = z.infer<typeof BudgetLimits>;

export const BudgetChanges = BudgetLimits.partial().strict();
export type BudgetChanges = z.infer<typeof BudgetChanges>;

/** A budget covers one project, or the whole server. All amounts are estimates in US dollars, and null is no limit. */
export const Budget = BudgetLimits.extend({ spentTodayUsd: z.number(), spentUsd: z.number() }).meta({ id: "Budget" });
export type Budget = z.infer<typeof Budget>;
