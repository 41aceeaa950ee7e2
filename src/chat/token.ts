import { z } from "zod";
import { limits } from "./limits.ts";
import { Label } from "./project.ts";

const Reach = z.object({
  readOnly: z.boolean(),
  projectIds: z
    .array(z.string())
    .min(1, "Name at least one project, or give null for all")
    .max(limits.projectsPerToken)
    .nullable()
    .meta({ description: "The only projects that it sees. Null is all." }),
});
/** What a caller may see and do. */
export type Reach = z.infer<typeof Reach>;

export const Token = Reach.extend({
  id: z.string(),
  name: z.string(),
  createdAt: z.string(),
  usedAt: z.string().nullable(),
}).meta({ id: "Token" });
export type Token = z.infer<typeof Token>;

export const TokenWithSecret = Token.extend({
  secret: z.string().meta({ description: "Shown only now: just its hash is stored." }),
}).meta({ id: "TokenWithSecret" });
export type TokenWithSecret = z.infer<typeof TokenWithSecret>;

export const NewToken = Reach.partial().extend({ name: Label }).strict();
export type NewToken = z.infer<typeof NewToken>;
