import { z } from "zod";

/** A browser that has signed in. */
export const Device = z
  .object({
    id: z.string(),
    name: z.string(),
    user: z.string().nullable().meta({ description: "Who signed in with OpenID Connect. Null for the token." }),
    createdAt: z.string(),
    usedAt: z.string(),
  })
  .meta({ id: "Device" });
export type Device = z.infer<typeof Device>;

export const Pairing = z
  .object({
    url: z.string().meta({ description: "Signs in the first browser that opens it." }),
    expiresAt: z.string(),
  })
  .meta({ id: "Pairing" });
export type Pairing = z.infer<typeof Pairing>;
