import { z } from "zod";
import { Thinking } from "../../chat/chat.ts";
import { FileBlock, Message } from "../../chat/message.ts";
import { Payer } from "../../chat/payer.ts";
import { Label, Permissions } from "../../chat/project.ts";
import { Continuity, TokenTotals, Turn } from "../../chat/turn.ts";
import { parseOrNull } from "../../store/schema/tables.ts";
import type { TurnRow } from "../../store/turns.ts";
import { parseRecord } from "../reading/salvage.ts";

const Id = z.guid();
const Time = z.iso.datetime({ offset: true }).transform((time) => new Date(time).toISOString());
const Count = z.int().min(0);

const ArchivedTurn = TokenTotals.extend({
  id: Id,
  chatId: Id,
  position: Count,
  status: Turn.shape.status.exclude(["queued", "running"]),
  origin: Turn.shape.origin,
  startedBy: Turn.shape.startedBy.default(null),
  permissions: Permissions.nullable().default(null),
  /** It only ever narrows a retry. */
  startPermissions: Permissions.nullable().default(null),
  budgetUsd: z.number().positive().nullable().default(null),
  model: z.string(),
  prompts: z.array(z.object({ id: Id, text: z.string(), files: z.array(FileBlock) })),
  baseId: Id.nullable(),
  lastEntryId: Id.nullable(),
  instructionsDigest: z.string().nullable(),
  settingsDigest: z.string().nullable(),
  reply: Turn.shape.reply,
  error: Turn.shape.error,
  kind: Continuity.shape.kind.nullable(),
  reason: z.string().nullable(),
  account: z.string().nullable(),
  attempts: Count,
  deltaMessages: Count,
  payloadBytes: Count,
  cacheMiss: Continuity.shape.cacheMiss.unwrap().shape.reason.nullable(),
  contextTokens: Count,
  estimatedCostUsd: z.number().nullable(),
  planCostUsd: z.number().min(0).default(0),
  payer: Payer.nullable().default(null),
  firstTokenMs: z.number().nullable(),
  createdAt: Time,
  startedAt: Time.nullable(),
  endedAt: Time,
});
export type ArchivedTurn = z.infer<typeof ArchivedTurn>;

/** It may be written into a transcript as it is, so it must be one line of JSON. */
const RecordText = z
  .string()
  .refine((json) => !json.includes("\n") && parseRecord(json), "Must be a record on one line");

const ArchivedEntry = z.object({
  id: Id,
  parentId: Id.nullable(),
  turnId: Id,
  createdAt: Time,
  parentCallId: z.string().optional(),
  message: Message.optional(),
  native: z
    .object({ runtime: z.string(), json: RecordText, id: z.string().optional(), path: z.string().optional() })
    .optional(),
  files: z.array(z.string()).optional(),
});
export type ArchivedEntry = z.infer<typeof ArchivedEntry>;

/** The JSON export. Anybody can write one, so what it says of permissions can only narrow them. */
export const Archive = z.object({
  format: z.literal("throughline-chat"),
  version: z.literal(1),
  project: z.object({
    path: z.string(),
    name: Label.optional(),
    denyRules: z.array(z.string()).optional(),
    sandbox: z.boolean().optional(),
    userSetup: z.boolean().optional(),
  }),
  chat: z.object({
    id: Id,
    title: Label.nullable(),
    titledByUser: z.boolean(),
    model: z.string(),
    thinking: Thinking,
    permissions: Permissions.nullable().default(null),
    /** What it ran under, wherever that came from. A file that does not say may be of a chat that had to ask. */
    effectivePermissions: Permissions.default("ask"),
    account: z.string().nullable().default(null),
    continuity: z.boolean().nullable(),
    archived: z.boolean(),
    starred: z.boolean(),
    forkedFrom: Id.nullable(),
    /** The first chat of its family of forks. */
    founder: Id,
    /** Names the transcript that it was imported from, so that importing that as well makes no second chat. */
    source: Label.nullable().default(null),
    headId: Id.nullable(),
    createdAt: Time,
    updatedAt: Time,
  }),
  /** The heads of its other branches. */
  branches: z.array(Id),
  turns: z.array(ArchivedTurn),
  /** Each entry comes after its parent. */
  entries: z.array(ArchivedEntry),
  /** The contents are in base64, keyed by SHA-256. */
  files: z.record(z.string(), z.string()),
});
export type Archive = z.infer<typeof Archive>;

export function rowOfTurn({ prompts, reply, error, startedBy, payer, ...turn }: ArchivedTurn): TurnRow {
  const outcome = { reply: reply === null ? null : JSON.stringify(reply), error: error && JSON.stringify(error) };
  const terms = { budgetWarning: null, errandId: null, beganIn: null, chatPermissions: null };
  return {
    ...turn,
    ...outcome,
    ...terms,
    startedBy: startedBy && JSON.stringify(startedBy),
    payer: payer && JSON.stringify(payer),
    planLimits: null,
    requestedAt: null,
    cacheLifetimeMs: null,
    cacheRenewedAt: null,
    drafts: null,
    waitingUntil: null,
    retry: null,
    held: null,
    editingUntil: null,
  };
}

/** A turn that is still running will never end in the copy. */
export function archivedTurn(row: TurnRow, said: Pick<ArchivedTurn, "prompts" | "reply">): ArchivedTurn {
  const { status, error, endedAt } = row;
  return ArchivedTurn.parse({
    ...row,
    ...said,
    status: status === "queued" || status === "running" ? "interrupted" : status,
    startedBy: parseOrNull(row.startedBy),
    error: parseOrNull(error),
    payer: parseOrNull(row.payer),
    endedAt: endedAt ?? row.createdAt,
  });
}
