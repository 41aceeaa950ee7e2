import { randomUUID } from "node:crypto";
import { titleFrom } from "../../chat/chat.ts";
import { filesOf, textOf } from "../../chat/message.ts";
import { withoutDate } from "../../chat/model.ts";
import { promptTokensOf } from "../../chat/pricing.ts";
import type { Catalog } from "../../providers/catalog.ts";
import type { TerminalTurn } from "../../runtimes/runtime.ts";
import { readBindings, recordBranchCause, recordTurnAway, updateBinding } from "../../store/bindings.ts";
import { anyReaches, moveHead } from "../../store/branches.ts";
import { readChatRow, updateChat } from "../../store/chats.ts";
import { readEntry } from "../../store/entries.ts";
import { addToLog, announceTurn, changeTurn } from "../../store/log.ts";
import { insertPrompt } from "../../store/prompts.ts";
import { type Database, now } from "../../store/schema/tables.ts";
import type { TerminalSession } from "../../store/terminals.ts";
import type { Transaction } from "../../store/transaction.ts";
import { billingColumns, insertTurn, type TurnChanges } from "../../store/turns.ts";

/** Adds a terminal's turns where its copy left the chat. If the chat was rewound meanwhile, they become a branch. */
export async function joinTurns(
  transaction: Transaction,
  catalog: Catalog,
  session: TerminalSession,
  turns: readonly TerminalTurn[],
): Promise<void> {
  if (turns.length === 0) return;
  const { db, emit } = transaction;
  const { chatId, runtime, baseId } = session;
  const { headId, cause } = await readChatRow(db, chatId);
  if (headId !== baseId) await moveHead(db, chatId, headId, baseId);
  let isRewound = false;
  for (const turn of turns) {
    if (turn.replaces && (await rewindToBefore(db, chatId, turn.replaces))) isRewound = true;
    await addTurn(transaction, catalog, session, turn);
  }
  if (headId !== baseId) {
    await moveHead(db, chatId, (await readChatRow(db, chatId)).headId, headId);
    return emit(chatId, { type: "rewound" });
  }
  await recordTurnAway(db, chatId, runtime);
  await updateBinding(db, chatId, runtime, { awayCause: "session_shutdown" });
  if (cause === null && (await readBindings(db, chatId)).size === 0)
    await updateChat(db, chatId, { cause: "imported" });
  if (!isRewound) return;
  await recordBranchCause(db, chatId, "branch_diverged");
  await emit(chatId, { type: "rewound" });
}

/** What is left behind stays as a branch, and its cost still counts. */
async function rewindToBefore(db: Database, chatId: string, promptId: string): Promise<boolean> {
  const { headId } = await readChatRow(db, chatId);
  if (!(await anyReaches(db, [headId], promptId))) return false;
  await moveHead(db, chatId, headId, (await readEntry(db, promptId)).parentId);
  return true;
}

async function addTurn(
  transaction: Transaction,
  catalog: Catalog,
  session: TerminalSession,
  { entries, requests }: TerminalTurn,
): Promise<void> {
  const { db } = transaction;
  const { chatId, instructionsDigest, payer } = session;
  const said = entries.flatMap(({ id, message }) => (message ? [{ id, ...message }] : []));
  const asked = said.find(({ role }) => role === "user");
  const replies = said.filter(({ role }) => role === "assistant");
  const model = withoutDate(replies.at(-1)?.model ?? session.model);
  const { headId: baseId, title } = await readChatRow(db, chatId);
  const start = { startedAt: now(), baseId, instructionsDigest };
  const turn = await insertTurn(db, { chatId, status: "running", origin: asked ? "user" : "agent", model, ...start });
  if (asked) {
    const prompt = { id: asked.id ?? randomUUID(), text: textOf(asked.blocks), files: filesOf(asked.blocks) };
    await insertPrompt(db, turn, prompt, { idempotencyKey: null, requestDigest: null });
    await updateChat(db, chatId, { title: title ?? titleFrom(prompt.text) });
  }
  await announceTurn(transaction, turn);
  const lastEntryId = (await addToLog(transaction, turn, entries)).at(-1)?.id;
  const last = said.findLast(({ role }) => role === "user" || role === "assistant" || role === "tool");
  const isAnswered = last?.role === "assistant" && !last.blocks.some(({ type }) => type === "tool_call");
  const usage = usageOf(requests, catalog);
  await changeTurn(transaction, turn.id, {
    status: isAnswered ? "done" : "stopped",
    reply: JSON.stringify(replies.map(({ blocks }) => textOf(blocks)).findLast(Boolean) ?? null),
    ...usage,
    planCostUsd: payer?.kind === "plan" ? (usage.estimatedCostUsd ?? 0) : 0,
    ...billingColumns({ payer }),
    lastEntryId,
    endedAt: now(),
  });
}

function usageOf(requests: TerminalTurn["requests"], catalog: Catalog): TurnChanges {
  const tokens = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };
  let contextTokens = 0;
  let estimatedCostUsd: number | null = 0;
  for (const request of requests) {
    for (const field of Object.keys(tokens) as (keyof typeof tokens)[]) tokens[field] += request.tokens[field];
    if (request.main) contextTokens = promptTokensOf(request.tokens);
    const cost = catalog.costOf(request);
    estimatedCostUsd = cost === null || estimatedCostUsd === null ? null : estimatedCostUsd + cost;
  }
  return { ...tokens, contextTokens, estimatedCostUsd };
}
