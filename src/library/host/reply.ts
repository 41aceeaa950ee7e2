import { reasons } from "../../chat/reasons.ts";
import { noUsage, type Turn, type Usage } from "../../chat/turn.ts";
import { insertHostReply, saveConversation, saveHostMessages } from "../../store/conversations.ts";
import { readEntry } from "../../store/entries.ts";
import type { Database } from "../../store/schema/tables.ts";
import { readTurnRow, turnOf } from "../../store/turns.ts";
import type { LibraryDeps } from "../deps.ts";
import type { HostedTurn } from "./hosted-turn.ts";
import { itemAfter, saysAnything, wordsOf } from "./list.ts";
import type { HostReply } from "./types.ts";

/** Ends a step. Where the log holds the reply is stored before the host has it, and so before it can come back. */
export async function finishStep({ store, control }: LibraryDeps, hosted: HostedTurn): Promise<HostReply> {
  const { step, ended, chatId, reported } = hosted;
  const { idempotencyKey, requestDigest } = step.call;
  if (!ended) step.emitCalls();
  return store.write(
    async ({ db }) => {
      const turn =
        ended ?? (await turnOf(db, { ...(await control.snapshot(db, hosted)), status: "done", error: null }));
      const reply: HostReply = {
        status: ended ? (ended.status as HostReply["status"]) : "tool_calls",
        message: { role: "assistant", content: step.content },
        text: wordsOf(step.content),
        error: turn.error,
        continuity: reported ? continuityOfLaterStep(turn, hosted) : turn.continuity,
        ...(step.hasSummarised && { summarised: true }),
        usage: usageSince(reported?.usage ?? noUsage, turn.usage, reported !== null),
        chatId,
        turnId: turn.id,
      };
      hosted.reported = turn;
      await markStep(db, hosted, reply);
      if (idempotencyKey !== undefined && isWhole(reply))
        await insertHostReply(db, { chatId, idempotencyKey, requestDigest, reply: JSON.stringify(reply) });
      return reply;
    },
    { chatId, retryTransient: true },
  );
}

export function isWhole({ status }: HostReply): boolean {
  return status === "done" || status === "tool_calls";
}

/** The same process has taken the results, whatever it took to start the turn. */
function continuityOfLaterStep({ continuity }: Turn, { step }: HostedTurn): HostReply["continuity"] {
  if (!continuity) return null;
  const results = step.call.list.at(-1)?.blocks.filter((block) => block.type === "tool_result") ?? [];
  const parts = results.flatMap(({ content }) => content);
  const payloadBytes = parts.reduce((sum, it) => sum + Buffer.byteLength(it.type === "text" ? it.text : it.data), 0);
  const { model, account } = continuity;
  const how = { kind: "delta", reason: "prefix_matched", ...reasons.prefix_matched } as const;
  return { ...how, model, account, attempts: 1, deltaMessages: 1, payloadBytes, cacheMiss: null };
}

function usageSince(before: Usage, now: Usage, isLaterStep: boolean): Usage {
  const since = (field: Exclude<keyof Usage, "estimatedCostUsd" | "firstTokenMs">): number =>
    now[field] - before[field];
  return {
    inputTokens: since("inputTokens"),
    cacheReadTokens: since("cacheReadTokens"),
    cacheWriteTokens: since("cacheWriteTokens"),
    outputTokens: since("outputTokens"),
    uncachedTokens: since("uncachedTokens"),
    contextTokens: now.contextTokens,
    estimatedCostUsd: now.estimatedCostUsd === null ? null : now.estimatedCostUsd - (before.estimatedCostUsd ?? 0),
    planCostUsd: Math.max(0, since("planCostUsd")),
    firstTokenMs: isLaterStep ? null : now.firstTokenMs,
  };
}

/** Notes where the log holds what was asked and what was answered, and that the host's list now ends there. */
async function markStep(db: Database, { id, chatId, step }: HostedTurn, reply: HostReply): Promise<void> {
  const asked = step.call.list.at(-1);
  if (!asked) return;
  const before = async (entryId: string | undefined): Promise<string | null> =>
    entryId === undefined ? null : (await readEntry(db, entryId)).parentId;
  const { lastEntryId: end } = await readTurnRow(db, id);
  const answer = saysAnything(step.content) ? itemAfter(asked, "assistant", step.content) : null;
  const rows = [{ ...asked, entryId: !answer && reply.status === "done" ? end : await before(step.firstEntryId) }];
  // A reply that broke off at a call is not in the log as the host has it.
  const whole = step.hasCalls ? null : end;
  if (answer) rows.push({ ...answer, entryId: reply.status === "tool_calls" ? await before(step.lastEntryId) : whole });
  await saveHostMessages(db, chatId, rows);
  const isCutShort = Number(answer !== null && !isWhole(reply));
  await saveConversation(db, step.call.key, { tip: (answer ?? asked).digest, isCutShort });
}
