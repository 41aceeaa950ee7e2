import { chatMessagesOf, type Entry, type NewEntry } from "../chat/entry.ts";
import type { Draft, Task } from "../chat/event.ts";
import { type Message, textMessage } from "../chat/message.ts";
import { splitModelId } from "../chat/model.ts";
import type { Turn, TurnError } from "../chat/turn.ts";
import { withdrawApprovals } from "./approvals.ts";
import { updateBinding } from "./bindings.ts";
import { readChatRow, updateChat } from "./chats.ts";
import { deleteDrafts, readDrafts } from "./drafts.ts";
import { appendEntries, readEntry } from "./entries.ts";
import { takeSavedTasks } from "./leases.ts";
import { movePrompt, readUntakenPrompts } from "./prompts.ts";
import { releaseOthersTurns } from "./queue.ts";
import { now } from "./schema/tables.ts";
import type { Transaction } from "./transaction.ts";
import {
  insertTurn,
  readReply,
  readTurnRow,
  readTurnRows,
  type TurnChanges,
  type TurnRow,
  turnOf,
  updateOpenTurn,
} from "./turns.ts";

export type Addition = NewEntry & { replacesDrafts?: string[] };

/** Adds entries to a chat's log, and an event for each that holds a message. */
export async function addToLog(
  { db, emit }: Transaction,
  turn: Pick<TurnRow, "id" | "chatId">,
  additions: readonly Addition[],
): Promise<Entry[]> {
  const entries = await appendEntries(db, turn.chatId, turn.id, additions);
  for (const [index, entry] of entries.entries()) {
    const replacesDrafts = additions[index]?.replacesDrafts ?? [];
    await deleteDrafts(db, turn.id, replacesDrafts);
    for (const message of chatMessagesOf([entry]))
      await emit(turn.chatId, { type: "message", message, replacesDrafts });
  }
  return entries;
}

/** Takes back text that was shown, so that the reply which replaces it does not follow it. */
export async function discardDrafts(
  { db, emit }: Transaction,
  { id: turnId, chatId }: Pick<TurnRow, "id" | "chatId">,
  draftIds: string[],
): Promise<void> {
  if (draftIds.length === 0) return;
  await deleteDrafts(db, turnId, draftIds);
  await emit(chatId, { type: "discarded", turnId, draftIds });
}

/** Changes an open turn and tells clients. Gives undefined if the turn has ended. */
export async function changeTurn(
  transaction: Transaction,
  id: string,
  changes: TurnChanges,
): Promise<Turn | undefined> {
  const row = await updateOpenTurn(transaction.db, id, changes);
  return row && announceTurn(transaction, row);
}

export async function announceTurn({ db, emit }: Transaction, row: TurnRow): Promise<Turn> {
  const turn = await turnOf(db, row);
  await emit(row.chatId, { type: "turn", turn });
  return turn;
}

/** Gives a turn its one final status. What was still streaming becomes its last message, so that nothing shown is lost. */
export async function endTurn(
  transaction: Transaction,
  row: TurnRow,
  drafts: readonly Draft[],
  changes: TurnChanges,
): Promise<Turn | undefined> {
  const blocks = drafts.filter(({ text }) => text.trim()).map(({ kind, text }) => ({ type: kind, text }));
  if (blocks.length > 0) {
    const message: Message = { role: "assistant", blocks, model: row.model };
    await addToLog(transaction, row, [{ message, replacesDrafts: drafts.map(({ id }) => id) }]);
  }
  await deleteDrafts(transaction.db, row.id);
  const lastEntryId = row.startedAt ? (await readChatRow(transaction.db, row.chatId)).headId : null;
  if (changes.status !== "stopped") await updateChat(transaction.db, row.chatId, { unread: 1 });
  await requeueUntakenPrompts(transaction, row);
  // The chat has gone on since the stop, and a trigger or another chat must not wait for good.
  if (row.startedAt && changes.status !== "stopped")
    for (const other of await releaseOthersTurns(transaction.db, row.chatId)) await announceTurn(transaction, other);
  const over = { drafts: null, waitingUntil: null, retry: null };
  return changeTurn(transaction, row.id, { ...changes, ...over, lastEntryId, endedAt: now() });
}

/** A prompt that came too late to steer its turn gets a turn of its own. */
async function requeueUntakenPrompts(transaction: Transaction, row: TurnRow): Promise<void> {
  const { id, chatId, model, beganIn, chatPermissions } = row;
  for (const promptId of await readUntakenPrompts(transaction.db, id)) {
    const { held } = await readTurnRow(transaction.db, id);
    const turn = await insertTurn(transaction.db, {
      chatId,
      status: "queued",
      origin: "user",
      model,
      beganIn,
      chatPermissions,
      held,
    });
    await movePrompt(transaction.db, promptId, turn.id);
    await announceTurn(transaction, turn);
  }
}

export const interruption: TurnError = {
  detail: "The server stopped while this turn was running.",
  remedy: "Ask the agent to go on: it has everything that was saved.",
};

export function lossOfServer(name: string): TurnError {
  const detail = `The server ${name} stopped, or lost touch with the database, while it ran this turn.`;
  return { detail, remedy: interruption.remedy };
}

/** Tells the chat which background work has ended with its agent. */
export async function reportEndedTasks(
  transaction: Transaction,
  chatId: string,
  tasks: readonly Task[],
): Promise<void> {
  if (tasks.length === 0) return;
  await takeSavedTasks(transaction.db, chatId);
  const text = `The agent was closed, which ended its background work: ${namesOf(tasks)}`;
  await addToLastTurn(transaction, chatId, textMessage("notice", text));
}

/** Tells the next model which commands go on. Claude's binary would tell it that they had stopped. */
export async function reportKeptTasks(transaction: Transaction, chatId: string, tasks: readonly Task[]): Promise<void> {
  const text =
    `These background commands were left running when their agent was replaced: ${namesOf(tasks)}\n` +
    "A later note that calls one stopped is mistaken. Do not start one again unless you find that it has ended. " +
    "To end one, kill its process.";
  await addToLastTurn(transaction, chatId, textMessage("context", text));
}

function namesOf(tasks: readonly Task[]): string {
  return tasks.map(({ description }) => description).join("; ");
}

/** A fork adds nothing to a turn that it shares with its parent. */
async function addToLastTurn(transaction: Transaction, chatId: string, message: Message): Promise<void> {
  const { db } = transaction;
  const { headId } = await readChatRow(db, chatId);
  const turn = headId === null ? null : await readTurnRow(db, (await readEntry(db, headId)).turnId);
  if (turn?.chatId === chatId) await addToLog(transaction, turn, [{ message }]);
}

/**
 * Ends the turns whose writer died, of one chat or of all. They keep what was saved, and never run again. The writer's
 * background work is reported as ended.
 */
export async function interruptRunningTurns(
  transaction: Transaction,
  chatId?: string,
  error: TurnError = interruption,
): Promise<void> {
  const { db } = transaction;
  await withdrawApprovals(transaction, chatId);
  for (const turn of await readTurnRows(db, { status: "running", chatId })) {
    await updateBinding(db, turn.chatId, splitModelId(turn.model).provider, { closeCause: "tainted_abort" });
    const drafts = await readDrafts(db, turn);
    const reply = await readReply(db, turn);
    await endTurn(transaction, turn, drafts, {
      status: "interrupted",
      reply: reply === null ? null : JSON.stringify(reply),
      error: JSON.stringify(error),
    });
  }
  for (const saved of await takeSavedTasks(db, chatId)) await reportEndedTasks(transaction, saved.chatId, saved.tasks);
}
