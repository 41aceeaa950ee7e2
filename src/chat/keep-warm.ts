import { z } from "zod";
import { limits } from "./limits.ts";

export const KeepWarm = z.strictObject({
  minutes: z
    .number()
    .positive()
    .max(limits.keepWarmMinutes, `A cache is kept warm for at most ${limits.keepWarmMinutes / 60} hours`)
    .meta({ description: "Counted from now." }),
});
export type KeepWarm = z.infer<typeof KeepWarm>;

export const KeptWarm = z
  .object({
    until: z
      .string()
      .nullable()
      .meta({ description: "Null unless a user has asked for it, and the time is not over." }),
    holdsUntil: z
      .string()
      .nullable()
      .meta({ description: "When the cache expires without a refresh. Null if it is cold: the next turn warms it." }),
    estimatedCostUsd: z.number().meta({ description: "What the refreshes from now to `until` would cost at most." }),
  })
  .meta({ id: "KeptWarm" });
export type KeptWarm = z.infer<typeof KeptWarm>;

export const RefreshSum = z
  .object({
    count: z.number(),
    costUsd: z.number().meta({ description: "This is part of the total." }),
    savedUsd: z.number().meta({ description: "What the misses that they prevented would have cost." }),
    wastedUsd: z.number().meta({ description: "The part of `costUsd` that prevented no miss." }),
  })
  .meta({ id: "RefreshSum" });
export type RefreshSum = z.infer<typeof RefreshSum>;
