import { z } from "zod";

/** What a client needs to get a new user going. */
export const Status = z
  .object({
    version: z.string(),
    demo: z.boolean().meta({ description: "Replies come from a script, not from a model." }),
    dataFolder: z.string(),
    cli: z.string().optional().meta({ description: "What runs the CLI on the server's machine." }),
    defaultModel: z.string(),
    providers: z.array(
      z.object({
        name: z.string(),
        models: z.number(),
        problem: z
          .object({ detail: z.string(), remedy: z.string() })
          .nullable()
          .meta({ description: "Null if usable." }),
      }),
    ),
  })
  .meta({ id: "Status" });
export type Status = z.infer<typeof Status>;
