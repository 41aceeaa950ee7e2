import { textOf } from "../../chat/message.ts";
import { costOf, withoutDate } from "../../chat/model.ts";
import { noUsage } from "../../chat/turn.ts";
import type { Catalog } from "../../engine/catalog.ts";
import { type TurnRow, usageColumns } from "../../store/turns.ts";
import type { SourceEntry } from "../reading/transcript.ts";

const unplanned = { instructionsDigest: null, kind: null, reason: null, account: null, cacheMiss: null };
const unsent = { attempts: 0, deltaMessages: 0, payloadBytes: 0, waitingUntil: null, drafts: null, error: null };

/** A turn that happened elsewhere. It has no observation, since nothing here continued it. */
export function importedTurn(
  turn: Pick<TurnRow, "id" | "chatId" | "position" | "model" | "baseId" | "createdAt">,
): TurnRow {
  const outcome = { status: "stopped", origin: "agent", reply: null, lastEntryId: null } as const;
  const times = { startedAt: turn.createdAt, endedAt: turn.createdAt };
  return { ...turn, ...outcome, ...times, ...unplanned, ...unsent, ...usageColumns(noUsage) };
}

/** Takes into a turn what one of its entries says of its outcome and its cost. */
export function foldIntoTurn(turn: TurnRow, { message, usage, stops, agent }: SourceEntry, catalog: Catalog): void {
  if (stops) turn.status = "stopped";
  if (message?.role === "user") turn.origin = "user";
  if (message?.role === "assistant" && !agent) {
    const text = textOf(message.blocks);
    turn.status = "done";
    turn.model = withoutDate(message.model ?? turn.model);
    if (text) turn.reply = JSON.stringify(text);
  }
  if (!usage) return;
  const { tokens, model, contextTokens } = usage;
  for (const field of ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"] as const) {
    turn[field] += tokens[field];
  }
  if (!agent && contextTokens > 0) turn.contextTokens = contextTokens;
  const { prices } = catalog.describe(model);
  turn.estimatedCostUsd =
    prices && turn.estimatedCostUsd !== null ? turn.estimatedCostUsd + costOf(tokens, prices) : null;
}
