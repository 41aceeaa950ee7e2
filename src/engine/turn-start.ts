import { digest } from "../chat/digest.ts";
import { splitModelId } from "../chat/model.ts";
import { messageOfPrompt } from "../chat/turn.ts";
import { readBindings, recordTurnAway } from "../store/bindings.ts";
import { readChatRow, updateChat } from "../store/chats.ts";
import { readPrompts } from "../store/prompts.ts";
import { now } from "../store/schema.ts";
import type { Transaction } from "../store/store.ts";
import { type TurnChanges, type TurnRow, updateOpenTurn } from "../store/turns.ts";
import type { LeadIn } from "./lead-in.ts";
import { type Addition, addToLog, announceTurn } from "./log.ts";

/**
 * Marks a turn as running, and the first time moves its prompts into the log. Both are one transaction, so a crash
 * leaves the prompt either waiting or in the history, and never in both. Gives undefined if the turn was cancelled.
 */
export async function startTurn(
  transaction: Transaction,
  turn: TurnRow,
  instructions: string,
  changes: TurnChanges,
  leadIn: LeadIn,
): Promise<TurnRow | undefined> {
  const { db } = transaction;
  const chat = await readChatRow(db, turn.chatId);
  const first = turn.startedAt
    ? {}
    : { startedAt: now(), baseId: chat.headId, instructionsDigest: digest(instructions) };
  const started = await updateOpenTurn(db, turn.id, { ...first, ...changes, status: "running", waitingUntil: null });
  if (started && turn.status !== "running") await announceTurn(transaction, started);
  if (!started || turn.startedAt) return started;

  const prompts = await readPrompts(db, turn.id);
  const additions = prompts.map((prompt): Addition => ({ id: prompt.id, message: messageOfPrompt(prompt) }));
  await addToLog(transaction, turn, [...leadIn, ...additions]);
  await recordTurnAway(db, chat.id, splitModelId(turn.model).provider);
  // From here there is history. Should no session ever come of it, the next turn can say so.
  if (chat.headId === null && chat.cause === null && (await readBindings(db, chat.id)).size === 0) {
    await updateChat(db, chat.id, { cause: "session_unconfirmed" });
  }
  return started;
}
