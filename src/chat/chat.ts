import { z } from "zod";
import { oneLine, shorten } from "../base/text.ts";
import { limits } from "./limits.ts";
import { Label, Permissions } from "./project.ts";
import { Retirement } from "./retirement.ts";
import { CancelledPrompts } from "./turn.ts";
import { Checkout, NewWorktree } from "./worktree.ts";

export const Thinking = z.enum(["default", "off", "low", "medium", "high"]);
export type Thinking = z.infer<typeof Thinking>;

const ChatSettings = z.object({
  title: Label.nullable().meta({ description: "Null until the first prompt gives it one." }),
  model: z.string(),
  thinking: Thinking,
  permissions: Permissions.nullable().meta({ description: "Null follows the project." }),
  continuity: z.boolean().nullable().meta({ description: "Null follows the project." }),
  account: z.string().nullable().meta({ description: "The account that the chat is pinned to." }),
  archived: z.boolean(),
  starred: z.boolean(),
  unread: z.boolean().meta({ description: "Set when a turn ends. A client that shows the chat clears it." }),
});

export const Chat = ChatSettings.extend({
  id: z.string(),
  projectId: z.string(),
  status: z
    .enum(["idle", "running", "waiting", "failed"])
    .meta({ description: "`waiting` needs an answer from the user; `failed` tells of the last turn." }),
  retirement: Retirement.optional().meta({ description: "Only where one chat is read: its model is retired." }),
  forkedFrom: z.string().nullable(),
  worktree: z.string().nullable().meta({ description: "Where its agent works, if not in the project's folder." }),
  checkout: Checkout.optional().meta({ description: "Only in a worktree: its branch, its base and its setup." }),
  comparison: z
    .enum(["open", "decided"])
    .optional()
    .meta({ description: "Only in a comparison of models, as its start or a fork: whether one has been kept." }),
  inTerminal: z.boolean().meta({ description: "It is open in a terminal, and its turns stay queued meanwhile." }),
  followed: z
    .object({
      program: z.string(),
      running: z.boolean().meta({ description: "The program has written to it within the last minute." }),
      diverged: z.boolean().meta({ description: "It went on both there and here, and each side is a branch." }),
    })
    .optional()
    .meta({ description: "Only once a session in another program's terminal has been followed into it." }),
  lastEventId: z.number().meta({ description: "Events after this one are not yet reflected here." }),
  createdAt: z.string(),
  updatedAt: z.string(),
  trashedAt: z.string().nullable(),
  keptFolders: z
    .array(z.string())
    .optional()
    .meta({ description: "Only in the answer to a move: the folders that hold the files which it left behind." }),
  cancelled: CancelledPrompts,
}).meta({ id: "Chat" });
export type Chat = z.infer<typeof Chat>;

export const ChatChanges = ChatSettings.partial().strict();
export type ChatChanges = z.infer<typeof ChatChanges>;

export const NewChat = ChatChanges.extend({
  idSeed: Label.optional().meta({
    description: "The chat's id is derived from this, so that an editor can name a chat before it exists.",
  }),
  beside: z.string().optional().meta({ description: "A chat of the same project, whose worktree this one shares." }),
  worktree: z
    .union([z.boolean(), NewWorktree])
    .optional()
    .meta({ description: "Whether and how it gets a worktree. By default the project's `startInWorktree` decides." }),
});
export type NewChat = z.infer<typeof NewChat>;

export const Move = z.strictObject({ projectId: z.string() });
export type Move = z.infer<typeof Move>;

export const PromotionTarget = z.strictObject({
  path: z.string().min(1).optional().meta({ description: "A folder that exists. By default a notebook is made." }),
  files: z.boolean().optional().meta({ description: "False copies none of the chat's files." }),
});
export type PromotionTarget = z.infer<typeof PromotionTarget>;

export const Promotion = z.strictObject({ name: Label, ...PromotionTarget.shape });
export type Promotion = z.infer<typeof Promotion>;

/** A place in a chat's tree, to fork from or rewind to. */
export const BranchPoint = z.union(
  [
    z.strictObject({ afterTurn: z.string() }),
    z.strictObject({ beforeTurn: z.string() }),
    z.strictObject({ afterEntry: z.string().nullable().meta({ description: "Null is the very start." }) }),
  ],
  "Give exactly one of afterTurn, beforeTurn and afterEntry",
);
export type BranchPoint = z.infer<typeof BranchPoint>;

export const Branch = z
  .object({
    headEntry: z.string().meta({ description: "Rewind to this entry to make the branch the current one." }),
    current: z.boolean(),
    lastTurnId: z.string(),
    lastPrompt: z.string(),
    updatedAt: z.string(),
  })
  .meta({ id: "Branch" });
export type Branch = z.infer<typeof Branch>;

export function titleFrom(prompt: string): string {
  return shorten(oneLine(prompt.trimStart().slice(0, limits.labelChars)), limits.derivedTitleChars) || "Untitled";
}
