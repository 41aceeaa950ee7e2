import { z } from "zod";

export const Retirement = z
  .object({
    detail: z.string().meta({ description: "What to tell the user." }),
    successor: z.string().nullable().meta({ description: "The id of the model to go on with, if one is offered." }),
  })
  .meta({ id: "Retirement" });
export type Retirement = z.infer<typeof Retirement>;
