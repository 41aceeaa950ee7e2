import { z } from "zod";
import { Label } from "./project.ts";

export const NewWorktree = z
  .strictObject({
    branch: Label.optional().meta({ description: "The branch to work on. It is made unless it exists." }),
    base: Label.optional().meta({ description: "The branch to start from, and to compare with." }),
    fromPresentFiles: z
      .boolean()
      .optional()
      .meta({ description: "Starts from the chat's files as they are, uncommitted and untracked ones included." }),
  })
  .refine(({ base, fromPresentFiles }) => !(base && fromPresentFiles), "Give base or fromPresentFiles, not both");
export type NewWorktree = z.infer<typeof NewWorktree>;

const SetupStatus = z.enum(["pending", "running", "done", "failed", "stopped"]);

export const Checkout = z
  .object({
    branch: z.string().nullable().meta({ description: "Null on a detached HEAD." }),
    baseBranch: z.string().nullable().meta({ description: "The local branch that it came from, if there was one." }),
    baseCommit: z.string().nullable().meta({ description: "The commit of that branch at which it began." }),
    ahead: z.number().nullable().meta({ description: "Its commits that the base branch lacks. Null without one." }),
    behind: z.number().nullable().meta({ description: "The base branch's commits that it lacks." }),
    setup: SetupStatus.nullable().meta({ description: "Null if there was nothing to set up." }),
  })
  .meta({ id: "Checkout" });
export type Checkout = z.infer<typeof Checkout>;

export const WorktreeSetup = z
  .object({
    status: SetupStatus,
    command: z.string().nullable(),
    output: z.string(),
    exitCode: z.number().nullable(),
    cause: z.string().nullable().meta({ description: "Why it failed, or has to run again." }),
    notCopied: z
      .string()
      .nullable()
      .meta({ description: "What `.worktreeinclude` names and was not copied, and why." }),
    startedAt: z.string().nullable(),
    endedAt: z.string().nullable(),
  })
  .meta({ id: "WorktreeSetup" });
export type WorktreeSetup = z.infer<typeof WorktreeSetup>;

export const BaseBranches = z
  .object({
    default: z.string().nullable().meta({ description: "Where a new worktree starts unless it is told otherwise." }),
    items: z.array(z.string()).meta({ description: "The latest first. Empty if no worktree can be made." }),
    local: z.array(z.string()).meta({ description: "Those that are no remote's, and so can be merged into." }),
  })
  .meta({ id: "BaseBranches" });
export type BaseBranches = z.infer<typeof BaseBranches>;
