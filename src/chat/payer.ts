import { z } from "zod";

/** Who pays for a model's requests. It never holds a key, a token or an e-mail address. */
export const Payer = z
  .object({
    kind: z.enum(["key", "plan", "extra_usage", "cloud", "gateway", "nobody"]).meta({
      description: "Only a `plan` and `nobody` are not billed by the token. `extra_usage` is billed beyond a plan.",
    }),
    name: z.string().nullable().meta({ description: "The plan, the cloud, or where the key or token comes from." }),
  })
  .meta({ id: "Payer" });
export type Payer = z.infer<typeof Payer>;

/** One of a plan's limits, as the vendor last reported it. */
export const PlanLimit = z
  .object({
    id: z.string().meta({ description: "The vendor's name for it, such as `five_hour`." }),
    windowMinutes: z.number().nullable(),
    model: z.string().nullable().meta({ description: "The models that it counts, such as `Opus`. Null means all." }),
    usedShare: z.number().nullable().meta({ description: "From 0 to 1. Null where the vendor did not say." }),
    state: z.enum(["ok", "near", "reached"]),
    resetsAt: z.string().nullable(),
  })
  .meta({ id: "PlanLimit" });
export type PlanLimit = z.infer<typeof PlanLimit>;

/** What a runtime has learnt in a session. What it leaves out stays as it was, and limits are merged by their id. */
export interface BillingReport {
  payer?: Payer;
  limits?: PlanLimit[];
}

export function withReport(known: BillingReport, { payer = known.payer, limits = [] }: BillingReport): BillingReport {
  const kept = known.limits?.filter(({ id }) => limits.every((limit) => limit.id !== id)) ?? [];
  return { payer, limits: [...kept, ...limits] };
}

/** Who would pay for a turn on an account, or else the command with which the user signs in. */
export type SignInState = { payer: Payer; limits?: PlanLimit[] } | { payer: null; signInCommand: string };

/** Who would pay for the next turn of a provider, or of one of its accounts. */
export const PayerState = z
  .object({
    provider: z.string(),
    account: z.string().nullable().meta({ description: "Null for a provider that has no accounts." }),
    payer: z.union([Payer, z.null()]),
    signInCommand: z.string().nullable().meta({ description: "Set where there is neither a key nor a login." }),
    problem: z.string().nullable().meta({ description: "Why the agent's binary could not say who pays." }),
    limits: z.array(PlanLimit).meta({ description: "The plan's last known limits that have not reset since." }),
  })
  .meta({ id: "PayerState" });
export type PayerState = z.infer<typeof PayerState>;

export const PlanCost = z.number().meta({
  description: "The part of `estimatedCostUsd` that a plan covered. It is what that work would have cost.",
});
