import { z } from "zod";

export const NewPruning = z.strictObject({
  idleDays: z.number().min(0).max(100_000).optional().meta({ description: "Spares the chats that were active since." }),
});
export type NewPruning = z.infer<typeof NewPruning>;

export const Pruning = z
  .object({ transcripts: z.number(), bytes: z.number().meta({ description: "What they took on the disk." }) })
  .meta({ id: "Pruning" });
export type Pruning = z.infer<typeof Pruning>;
