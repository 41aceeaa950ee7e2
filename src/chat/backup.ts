import { z } from "zod";

export const Backup = z
  .object({
    path: z.string().meta({ description: "A folder on the server's machine." }),
    createdAt: z.string(),
    databaseBytes: z.number(),
  })
  .meta({ id: "Backup" });
export type Backup = z.infer<typeof Backup>;

export const NewBackup = z.strictObject({
  files: z.boolean().optional().meta({ description: "False leaves out notebooks, clones, worktrees and checkpoints." }),
});
export type NewBackup = z.infer<typeof NewBackup>;

export const Verification = z
  .object({
    ok: z.boolean(),
    checks: z.array(
      z.object({ name: z.enum(["database", "log", "search", "attachments"]), faults: z.array(z.string()) }),
    ),
  })
  .meta({ id: "Verification" });
export type Verification = z.infer<typeof Verification>;
