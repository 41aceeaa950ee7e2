import { withoutDate } from "../../chat/model.ts";
import { noUsage } from "../../chat/turn.ts";
import { type TurnRow, usageColumns } from "../../store/turns.ts";
import type { SourceEntry } from "../reading/transcript.ts";

const blank: TurnRow = {
  id: "",
  chatId: "",
  position: 0,
  model: "",
  baseId: null,
  lastEntryId: null,
  status: "stopped",
  origin: "agent",
  reply: null,
  error: null,
  drafts: null,
  waitingUntil: null,
  retry: null,
  startedBy: null,
  permissions: null,
  budgetUsd: null,
  budgetWarning: null,
  errandId: null,
  beganIn: null,
  chatPermissions: null,
  startPermissions: null,
  held: null,
  editingUntil: null,
  kind: null,
  reason: null,
  account: null,
  cacheMiss: null,
  instructionsDigest: null,
  settingsDigest: null,
  requestedAt: null,
  cacheLifetimeMs: null,
  cacheRenewedAt: null,
  attempts: 0,
  deltaMessages: 0,
  payloadBytes: 0,
  payer: null,
  planLimits: null,
  ...usageColumns(noUsage),
  createdAt: "",
  startedAt: null,
  endedAt: null,
};

/** A turn that happened elsewhere. It has no observation, since nothing here continued it. */
export function importedTurn(
  turn: Pick<TurnRow, "id" | "chatId" | "position" | "model" | "baseId" | "createdAt">,
): TurnRow {
  const { id, chatId, position, model, baseId, createdAt } = turn;
  return { ...blank, id, chatId, position, model, baseId, createdAt, startedAt: createdAt, endedAt: createdAt };
}

/** Takes into a turn what its last entry says of its outcome and its cost. */
export function foldIntoTurn(turn: TurnRow, { message, usage, stops, agent }: SourceEntry, usd: number | null): void {
  if (stops) turn.status = "stopped";
  if (message?.role === "user") turn.origin = "user";
  if (message?.role === "assistant" && !agent) {
    turn.status = "done";
    turn.model = withoutDate(message.model ?? turn.model);
    if (message.blocks.some(({ type }) => type === "text")) turn.reply = `{"in":"${turn.lastEntryId}"}`;
  }
  if (!usage) return;
  const { tokens, contextTokens } = usage;
  for (const field of ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"] as const) {
    turn[field] += tokens[field];
  }
  if (!agent && contextTokens > 0) turn.contextTokens = contextTokens;
  turn.estimatedCostUsd = usd !== null && turn.estimatedCostUsd !== null ? turn.estimatedCostUsd + usd : null;
}
