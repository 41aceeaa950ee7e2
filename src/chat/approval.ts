import { z } from "zod";
import { limits } from "./limits.ts";
import { FolderSetup } from "./trust.ts";

export const Question = z.object({
  question: z.string(),
  header: z.string().optional(),
  multiSelect: z.boolean().default(false),
  options: z.array(z.object({ label: z.string(), description: z.string().optional() })).default([]),
});

const ApprovalRequest = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("tool"),
    callId: z.string(),
    tool: z.string(),
    input: z.unknown(),
    rules: z.array(z.string()).meta({ description: "What `always` would add to the project's allowRules." }),
    whyNoRule: z.string().optional().meta({ description: "Why `rules` is empty." }),
  }),
  z.object({ kind: z.literal("question"), callId: z.string(), questions: z.array(Question) }),
  z.object({ kind: z.literal("plan"), callId: z.string(), plan: z.string() }),
  z.object({
    kind: z.literal("trust").meta({ description: "`allow` trusts the folder. After `deny` the turn goes on without." }),
    callId: z.string().meta({ description: "Empty, since the agent has not started." }),
    projectId: z.string(),
    ...FolderSetup.shape,
  }),
]);
export type ApprovalRequest = z.infer<typeof ApprovalRequest>;

export const ApprovalAnswer = z.strictObject({
  decision: z.enum(["allow", "always", "deny"]),
  reason: z
    .string()
    .max(limits.promptChars, `A reason holds at most ${limits.promptChars} characters`)
    .optional()
    .meta({ description: "Told to the agent. Beside an approval, it steers the turn." }),
  answers: z.record(z.string(), z.string()).optional().meta({ description: "By the text of each question." }),
});
export type ApprovalAnswer = z.infer<typeof ApprovalAnswer>;

/** Something that the agent waits for the user to decide. */
export const Approval = z
  .object({
    id: z.string(),
    chatId: z.string(),
    turnId: z.string(),
    status: z.enum(["pending", "answered", "withdrawn"]).meta({ description: "`withdrawn`: the agent ended first." }),
    request: ApprovalRequest,
    answer: ApprovalAnswer.nullable(),
    createdAt: z.string(),
  })
  .meta({ id: "Approval" });
export type Approval = z.infer<typeof Approval>;
