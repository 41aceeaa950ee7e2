import { z } from "zod";
import { limits } from "./limits.ts";
import { Label } from "./project.ts";

const textUpTo = (chars: number): z.ZodString =>
  z
    .string()
    .trim()
    .max(chars)
    .regex(/^[^\0]*$/, "Must not hold a NUL character");

const message = textUpTo(limits.commitMessageChars)
  .min(1)
  .optional()
  .meta({ description: "For the commit of what is not committed yet, and for a squash. It is drafted by default." });
const base = Label.optional().meta({ description: "A local branch. By default, the one that the worktree came from." });
const leftOut = z
  .array(z.string())
  .meta({ description: "The user's uncommitted files that the worktree began with. They stay uncommitted." });
const Refusal = z.object({ detail: z.string(), remedy: z.string() });

export const BaseChoice = z.strictObject({ base });
export type BaseChoice = z.infer<typeof BaseChoice>;

export const NewMerge = z.strictObject({ method: z.enum(["merge", "squash"]).optional(), message, base });
export type NewMerge = z.infer<typeof NewMerge>;

export const MergePreview = z
  .object({
    branch: z.string(),
    base: z.string(),
    commits: z.array(z.string()).meta({ description: "The subjects of the commits that the base lacks." }),
    uncommitted: z.array(z.string()).meta({ description: "The files that a merge would commit first." }),
    leftOut,
    behind: z.number().meta({ description: "The base's commits that the branch lacks." }),
    state: z.enum(["empty", "ready", "conflict", "merged"]),
    conflicts: z.array(z.string()),
    refusal: Refusal.nullable().meta({ description: "What stands in the way, other than a conflict." }),
    message: z.string().meta({ description: "The drafted message." }),
  })
  .meta({ id: "MergePreview" });
export type MergePreview = z.infer<typeof MergePreview>;

export const Merged = z
  .object({
    outcome: z.enum(["fast_forward", "merge", "squash", "up_to_date"]),
    from: z.string(),
    into: z.string(),
    commit: z.string().meta({ description: "Where `into` is now." }),
    committed: z.array(z.string()).meta({ description: "The worktree's files that were committed first." }),
    leftOut,
  })
  .meta({ id: "Merged" });
export type Merged = z.infer<typeof Merged>;

export const NewPush = z.strictObject({ message });
export type NewPush = z.infer<typeof NewPush>;

export const Pushed = z
  .object({ remote: z.string(), branch: z.string(), commit: z.string(), committed: Merged.shape.committed, leftOut })
  .meta({ id: "Pushed" });
export type Pushed = z.infer<typeof Pushed>;

export const NewPullRequest = z.strictObject({
  title: textUpTo(limits.pullRequestTitleChars).min(1).optional(),
  body: textUpTo(limits.pullRequestBodyChars).optional(),
  draft: z.boolean().optional(),
  message,
  base,
});
export type NewPullRequest = z.infer<typeof NewPullRequest>;

export const PullRequest = z
  .object({
    number: z.number(),
    url: z.string(),
    title: z.string(),
    state: z.enum(["open", "draft", "merged", "closed"]),
    review: z.enum(["approved", "changes_requested", "review_required"]).nullable(),
    commit: z.string(),
    checks: z.array(
      z.object({
        id: z.string(),
        name: z.string(),
        state: z.enum(["pending", "passed", "failed", "skipped"]),
        url: z.string().nullable(),
      }),
    ),
    comments: z.number().meta({ description: "Its reviews and comments, without resolved threads." }),
  })
  .meta({ id: "PullRequest" });
export type PullRequest = z.infer<typeof PullRequest>;

export const PullRequestStatus = z
  .object({
    remote: z.string().nullable().meta({ description: "Where a push goes." }),
    commit: z.string().nullable().meta({ description: "The branch's last commit. Null with uncommitted work." }),
    isPushed: z.boolean().meta({ description: "Whether all work was there at the last push or fetch." }),
    missing: Refusal.nullable().meta({ description: "Why GitHub cannot be asked: no remote, gh or sign-in." }),
    draft: z.object({ title: z.string(), body: z.string() }),
    pullRequest: PullRequest.nullable(),
  })
  .meta({ id: "PullRequestStatus" });
export type PullRequestStatus = z.infer<typeof PullRequestStatus>;

export const Feedback = z.discriminatedUnion("of", [
  z.strictObject({
    of: z.literal("checks"),
    check: z.string().optional().meta({ description: "A check's id or name. By default, all that failed." }),
  }),
  z.strictObject({ of: z.literal("comments") }),
]);
export type Feedback = z.infer<typeof Feedback>;
