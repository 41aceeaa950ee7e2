import { z } from "zod";

/** A slash command or a skill. A prompt runs it by starting with `/name`. */
export const Command = z
  .object({ name: z.string(), description: z.string(), argumentHint: z.string() })
  .meta({ id: "Command" });
export type Command = z.infer<typeof Command>;
