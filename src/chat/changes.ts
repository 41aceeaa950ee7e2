import { z } from "zod";
import { BranchPoint } from "./chat.ts";
import { limits } from "./limits.ts";
import { FilePath } from "./project-file.ts";
import { CancelledPrompts } from "./turn.ts";

const FileDiff = z.object({
  path: z.string(),
  status: z.enum(["added", "modified", "deleted"]),
  lines: z
    .object({ added: z.number(), removed: z.number() })
    .nullable()
    .meta({ description: "Null for a binary file, or one too large to compare." }),
  patch: z
    .string()
    .nullable()
    .meta({ description: "The hunks of a unified diff. Null where the answer was full: ask for this `path` alone." }),
});

const FileChange = FileDiff.extend({
  renamedFrom: FileDiff.omit({ status: true })
    .optional()
    .meta({ description: "On an added file: the deleted one that it came from, and how it differs from that." }),
  uncertain: z
    .boolean()
    .optional()
    .meta({ description: "In a turn's or a chat's changes: someone else may have made this one, or a part of it." }),
});
export type FileChange = z.infer<typeof FileChange>;

export const FileChanges = z.object({
  files: z.array(FileChange),
  omitted: z.number().meta({ description: "Files beyond those listed." }),
});
export type FileChanges = z.infer<typeof FileChanges>;

export const PatchBytes = z.coerce
  .number<number>()
  .int()
  .min(0)
  .optional()
  .meta({ description: "For a quick first look: lists every file, with about this much of their patches." });

const GitOperation = z.enum(["merge", "rebase", "cherry-pick", "revert", "am", "bisect"]);

const version = z.string().meta({ description: "Differs once either side of the file's diff, or the branch, does." });

export const Changes = FileChanges.extend({ files: z.array(FileChange.extend({ version })) }).meta({
  id: "Changes",
});
export type Changes = z.infer<typeof Changes>;

export const noChanges: Changes = { files: [], omitted: 0 };

const branch = z.string().nullable().meta({ description: "Null on a detached HEAD." });

export const BranchChanges = Changes.extend({
  branch,
  base: z.string().nullable().meta({ description: "The branch that it is compared with. Null if there is none." }),
}).meta({ id: "BranchChanges" });
export type BranchChanges = z.infer<typeof BranchChanges>;

export const GitStatus = Changes.extend({
  operation: GitOperation.nullable().meta({ description: "What git is in the middle of." }),
  conflicts: z.array(z.string()).meta({ description: "Files with a conflict that is still open." }),
  refusal: z
    .object({ detail: z.string(), remedy: z.string() })
    .nullable()
    .meta({ description: "Why nothing can be committed now." }),
  isRepository: z.boolean(),
  branch,
}).meta({ id: "GitStatus" });
export type GitStatus = z.infer<typeof GitStatus>;

export const Checkpoint = z
  .object({
    turnId: z.string(),
    prompt: z.string(),
    files: z.number().meta({ description: "How many the turn's tools changed, or may have." }),
    problem: z.string().nullable().meta({ description: "Why no snapshot could be taken." }),
  })
  .meta({ id: "Checkpoint" });
export type Checkpoint = z.infer<typeof Checkpoint>;

export const NewCommit = z.strictObject({
  message: z
    .string()
    .max(limits.commitMessageChars)
    .regex(/\S/, "Must not be blank")
    .refine((text) => !text.includes("\0"), "Must not hold a NUL"),
  paths: z
    .array(FilePath.min(1))
    .min(1)
    .max(limits.changedFiles)
    .optional()
    .meta({ description: "Files and folders, as they are now. All changes by default." }),
  files: z
    .array(z.object({ path: FilePath.min(1), version }))
    .max(limits.changedFiles)
    .optional()
    .meta({ description: "Instead of `paths`: files of the status. If one has changed since, nothing is committed." }),
});
export type NewCommit = z.infer<typeof NewCommit>;

export const Commit = z
  .object({
    id: z.string(),
    branch: z.string().nullable(),
    changedByHooks: z.array(z.string()).meta({ description: "Files that the repository's hooks changed in it." }),
  })
  .meta({ id: "Commit" });
export type Commit = z.infer<typeof Commit>;

const UntickedFile = z.object({ path: z.string(), reason: z.enum(["unknown_author", "conflict", "blocked"]) });
export type UntickedFile = z.infer<typeof UntickedFile>;

export const RestorePreview = FileChanges.extend({
  id: z.string(),
  editedSince: z
    .array(z.string())
    .meta({ description: "Those of the files that something other than this chat has changed since." }),
  unticked: z
    .array(UntickedFile)
    .meta({ description: "Those of the files that stay as they are, unless the request includes them." }),
  uncheckedTurns: z.number().meta({ description: "Turns on the way that have no checkpoint in this folder." }),
}).meta({ id: "RestorePreview" });
export type RestorePreview = z.infer<typeof RestorePreview>;

const TickedPaths = z.array(FilePath).max(limits.changedFiles).optional();

export const RestoreRequest = z.strictObject({
  to: BranchPoint,
  preview: z.string().meta({ description: "The preview's id. If it no longer holds, nothing is changed." }),
  include: TickedPaths.meta({ description: "Files to restore although the preview left them unticked." }),
  exclude: TickedPaths.meta({ description: "Files to leave as they are." }),
});
export type RestoreRequest = z.infer<typeof RestoreRequest>;

export const Restored = z
  .object({
    id: z.string().nullable().meta({ description: "Names it for an undo. Null if no file changed." }),
    files: z.number(),
    backup: z.string().nullable().meta({ description: "A folder with a copy of each file replaced or removed." }),
    skipped: z.array(z.string()).meta({ description: "The unticked files, which were left as they are." }),
    cancelled: CancelledPrompts,
  })
  .meta({ id: "Restored" });
export type Restored = z.infer<typeof Restored>;

export const PastRestore = z
  .object({ id: z.string(), files: z.number(), backup: Restored.shape.backup, createdAt: z.string() })
  .meta({ id: "PastRestore" });
export type PastRestore = z.infer<typeof PastRestore>;

export const UndoRequest = z.strictObject({
  restore: z.string().optional().meta({ description: "The restore's id. By default the chat's last." }),
});
export type UndoRequest = z.infer<typeof UndoRequest>;

export const RevertRequest = z
  .strictObject({
    of: z.enum(["turn", "chat", "branch", "uncommitted"]).meta({ description: "The diff that showed the files." }),
    turnId: z.string().min(1).optional(),
    files: z
      .array(z.object({ path: FilePath.min(1), version }))
      .min(1)
      .max(limits.changedFiles)
      .meta({ description: "As that diff lists them. If one has changed since, nothing is reverted." }),
    hunk: z.int().min(1).optional().meta({ description: "Only this hunk of the file or the rename. The first is 1." }),
  })
  .refine(({ of, turnId }) => (of === "turn") === (turnId !== undefined), "Give turnId with of: turn, and only then");
export type RevertRequest = z.infer<typeof RevertRequest>;

export const Reverted = z
  .object({
    id: z.string().meta({ description: "Names it for an undo." }),
    files: z.number(),
    backup: Restored.shape.backup,
  })
  .meta({ id: "Reverted" });
export type Reverted = z.infer<typeof Reverted>;

export const UndoRevertRequest = z.strictObject({
  revert: z.string().optional().meta({ description: "The revert's id. By default the chat's last." }),
});
export type UndoRevertRequest = z.infer<typeof UndoRevertRequest>;
