import { z } from "zod";
import { limits } from "./limits.ts";
import { FileBlock, type Message } from "./message.ts";
import { Payer, PlanCost, PlanLimit } from "./payer.ts";
import { Label, Permissions } from "./project.ts";
import { cacheMisses, kinds, reasons } from "./reasons.ts";
import { Starter } from "./starter.ts";

function keysOf<Key extends string>(table: Record<Key, unknown>): z.ZodEnum<{ [K in Key]: K }> {
  return z.enum(Object.keys(table) as [Key, ...Key[]]);
}

/** These counts are what is stored and shown of a turn. */
export const TokenTotals = z.object({
  inputTokens: z.number().meta({ description: "Input that was neither read from the cache nor written to it." }),
  cacheReadTokens: z.number(),
  cacheWriteTokens: z.number(),
  outputTokens: z.number(),
});
export type TokenTotals = z.infer<typeof TokenTotals>;

/** These counts are what a request is billed by. */
export interface TokenCounts extends TokenTotals {
  /** This is the part of `cacheWriteTokens` that went to the 1-hour cache. */
  cacheWrite1hTokens?: number;
  /** The provider ran these searches itself, for a fee. */
  webSearches?: number;
}

export const Usage = TokenTotals.extend({
  uncachedTokens: z.number().meta({ description: "All input that was not read from the cache." }),
  contextTokens: z.number().meta({ description: "The size of the conversation at the turn's last request." }),
  estimatedCostUsd: z.number().nullable().meta({ description: "An estimate. Null where a price is unknown." }),
  planCostUsd: PlanCost,
  firstTokenMs: z.number().nullable().meta({ description: "From the turn's start to the model's first output." }),
}).meta({ id: "Usage" });
export type Usage = z.infer<typeof Usage>;

export const noUsage: Usage = {
  inputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  outputTokens: 0,
  uncachedTokens: 0,
  contextTokens: 0,
  estimatedCostUsd: 0,
  planCostUsd: 0,
  firstTokenMs: null,
};

/** A turn's one observation. It holds no prompt, reply, error text, path or secret. */
export const Continuity = z
  .object({
    kind: keysOf(kinds),
    reason: keysOf(reasons),
    cause: z.string().meta({ description: "The reason as a sentence." }),
    remedy: z.string().optional(),
    model: z.string(),
    account: z.string().nullable(),
    attempts: z.number(),
    deltaMessages: z.number().meta({ description: "Messages that were new to the runtime." }),
    payloadBytes: z.number().meta({ description: "UTF-8 bytes written for the runtime or sent to it." }),
    cacheMiss: z.object({ reason: keysOf(cacheMisses), cause: z.string() }).nullable(),
  })
  .meta({ id: "Continuity" });
export type Continuity = z.infer<typeof Continuity>;

const Prompt = z.object({
  id: z.string().meta({ description: "Also the id of its entry, once the turn has started." }),
  text: z.string(),
  files: z.array(FileBlock),
});
export type Prompt = z.infer<typeof Prompt>;

export function messageOfPrompt({ text, files }: Prompt): Message {
  return { role: "user", blocks: [...files, { type: "text", text }] };
}

const TurnError = z.object({
  detail: z.string(),
  remedy: z.string(),
  successor: z.string().optional().meta({ description: "The model to go on with, where the provider lacks this one." }),
  blockedAccount: z.string().optional().meta({ description: "The account whose block would refuse a retry." }),
  canContinue: z
    .boolean()
    .optional()
    .meta({ description: "A limit ended the turn, and `continue` goes on from there." }),
  resetsAt: z.string().optional().meta({ description: "When that limit ends, if that is known." }),
});
export type TurnError = z.infer<typeof TurnError>;

const PendingRetry = z.object({
  cause: z.string(),
  at: z.string().meta({ description: "When the request is sent again." }),
  count: z.number().meta({ description: "Which retry of this request that will be, from 1." }),
  max: z.number(),
});
export type PendingRetry = z.infer<typeof PendingRetry>;

/** A message that was taken off the queue, so that its sender can keep the words. */
export const CancelledPrompt = Prompt.omit({ id: true })
  .extend({ chatId: z.string(), turnId: z.string(), startedBy: z.union([Starter, z.null()]) })
  .meta({ id: "CancelledPrompt" });
export type CancelledPrompt = z.infer<typeof CancelledPrompt>;

export const CancelledPrompts = z
  .array(CancelledPrompt)
  .optional()
  .meta({ description: "Only in the answer to a rewind, a retry or a family's stop: the messages it cancelled." });

export const Turn = z
  .object({
    id: z.string(),
    chatId: z.string(),
    status: z.enum(["queued", "running", "done", "failed", "stopped", "interrupted"]),
    origin: z
      .enum(["user", "agent", ...Starter.shape.kind.options])
      .meta({ description: "`agent` went on with no prompt, as when a background task ended." }),
    startedBy: z.union([Starter, z.null()]).meta({ description: "Null where the origin is `user` or `agent`." }),
    permissions: z.union([Permissions, z.null()]).meta({ description: "This turn's own. Null follows the chat." }),
    budgetUsd: z.number().nullable().meta({ description: "The most that this turn may cost." }),
    budgetWarning: z.string().nullable().meta({ description: "Set on the one turn that comes near a budget." }),
    model: z.string(),
    prompts: z.array(Prompt),
    reply: z.string().nullable().meta({ description: "The final text." }),
    error: TurnError.nullable(),
    continuity: Continuity.nullable().meta({ description: "Null until the turn ends." }),
    usage: Usage,
    payer: z.union([Payer, z.null()]).meta({ description: "Who paid for its last request. Null where unknown." }),
    planLimits: z.array(PlanLimit).meta({ description: "The plan's limits, as this turn left them." }),
    held: z
      .enum(["stop", "edit"])
      .nullable()
      .meta({ description: "Why a queued turn does not start until it is released." }),
    cancelled: CancelledPrompts,
    waitingUntil: z.string().nullable().meta({ description: "Set while it waits for an account's limit to end." }),
    retry: PendingRetry.nullable().meta({ description: "Set while a failed request waits to be sent again." }),
    createdAt: z.string(),
    startedAt: z.string().nullable(),
    endedAt: z.string().nullable(),
  })
  .meta({ id: "Turn" });
export type Turn = z.infer<typeof Turn>;

export type FinalStatus = Exclude<Turn["status"], "queued" | "running">;

/** A user's message that was cancelled in the queue can be put back there. */
export function isRestorable({ status, origin, startedAt, prompts }: Turn): boolean {
  return status === "stopped" && origin === "user" && !startedAt && prompts.length > 0;
}

export function hasEnded(turn: Pick<Turn, "status">): boolean {
  return turn.status !== "queued" && turn.status !== "running";
}

const PromptText = z
  .string()
  .max(limits.promptChars, `A prompt holds at most ${limits.promptChars} characters`)
  .regex(/\S/, "Must not be blank");

export const NewTurn = z.strictObject({
  text: PromptText,
  model: z.string().optional().meta({ description: "For this turn only; the chat keeps its own." }),
  files: z
    .array(z.object({ hash: z.string(), name: Label.optional() }))
    .max(limits.filesPerPrompt, `A prompt takes at most ${limits.filesPerPrompt} files`)
    .optional()
    .meta({ description: "Attachments, as `POST /api/files` returned them." }),
  steer: z.boolean().optional().meta({ description: "Join the running turn, if there is one, instead of queueing." }),
});
export type NewTurn = z.infer<typeof NewTurn>;

export const PromptEdit = z.strictObject({ text: PromptText });
export type PromptEdit = z.infer<typeof PromptEdit>;

/** Sends a turn's prompt again in its place, as it was or edited. */
export const Resend = z.strictObject({ turn: z.string(), text: PromptText.optional(), model: z.string().optional() });
export type Resend = z.infer<typeof Resend>;

/** What is known of a prompt that is on its way. */
export interface ComingPrompt {
  /** The turn's own model, where that is not the chat's. */
  model?: string;
  /** The turn's own permissions, where those are not the chat's. */
  permissions?: Permissions;
  /** The prompt may well not come, as when a chat is only opened, so no other chat's agent is closed for it. */
  tentative?: boolean;
}

/** Goes on from where a limit ended a turn. */
export const Continuation = z.strictObject({
  turn: z.string().meta({ description: "The chat's last turn, which a fork may share with its parent." }),
  model: z.string().optional().meta({ description: "For the new turn only. By default, the ended turn's." }),
  wait: z.boolean().optional().meta({ description: "Stay queued until the limit ends." }),
});
export type Continuation = z.infer<typeof Continuation>;
