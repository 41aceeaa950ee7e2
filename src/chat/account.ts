import { z } from "zod";

/** An account as users see it. It never holds the key. */
export const AccountState = z
  .object({
    name: z.string(),
    source: z.string().meta({ description: "The variable that holds its key, or its config folder." }),
    state: z.enum(["ready", "blocked", "no_key"]),
    blockedBy: z.string().nullable(),
    blockedUntil: z.string().nullable().meta({ description: "Null on a blocked account means no end." }),
    blockedModels: z
      .array(z.string())
      .nullable()
      .meta({ description: "Only these models are blocked. Null on a blocked account means all." }),
  })
  .meta({ id: "Account" });
export type AccountState = z.infer<typeof AccountState>;
