import { z } from "zod";
import { limits } from "./limits.ts";
import { NewTurn } from "./turn.ts";

const howMany = `Give 2 to ${limits.comparedModels} models`;

export const NewComparison = NewTurn.pick({ text: true, files: true }).extend({
  models: z.array(z.string()).min(2, howMany).max(limits.comparedModels, howMany),
});
export type NewComparison = z.infer<typeof NewComparison>;

export const ComparedTurn = z
  .object({ chatId: z.string(), turnId: z.string(), model: z.string() })
  .meta({ id: "ComparedTurn", description: "One model's fork, and its turn on the prompt." });
export type ComparedTurn = z.infer<typeof ComparedTurn>;

export const Comparison = z
  .object({
    parentId: z.string().meta({ description: "The chat that was forked. It may have been erased since." }),
    keptId: z.string().nullable().meta({ description: "The fork that was kept." }),
    items: z.array(ComparedTurn),
  })
  .meta({ id: "Comparison" });
export type Comparison = z.infer<typeof Comparison>;
