import { digest } from "../base/digest.ts";
import type { Binding } from "../chat/binding.ts";
import { splitModelId } from "../chat/model.ts";
import { messageOfPrompt, type Prompt } from "../chat/turn.ts";
import { readBindings, recordTurnAway } from "../store/bindings.ts";
import { type ChatRow, readChatRow, updateChat } from "../store/chats.ts";
import { readPrompts } from "../store/prompts.ts";
import { heldBy } from "../store/queue.ts";
import { now } from "../store/schema/tables.ts";
import type { Transaction } from "../store/store.ts";
import { readTurnRow, type TurnChanges, type TurnRow, updateOpenTurn } from "../store/turns.ts";
import type { LeadIn } from "./lead-in.ts";
import { type Addition, addToLog, announceTurn } from "./log.ts";
import { type CompletedPrompt, withLoggedFiles } from "./prompt-files.ts";

/** A running turn, and its chat as the start has left it. */
export interface Started {
  turn: TurnRow;
  prompts: Prompt[];
  chat: Pick<ChatRow, "cause" | "headId">;
  bindings: Map<string, Binding>;
}

/**
 * Marks a turn as running, and the first time moves its prompts into the log. Both are one transaction, so a crash
 * leaves the prompt either waiting or in the history, and never in both. Gives undefined if the turn was cancelled
 * or held.
 */
export async function startTurn(
  transaction: Transaction,
  turn: TurnRow,
  instructions: string,
  changes: TurnChanges,
  leadIn: LeadIn,
  completed: readonly CompletedPrompt[] = [],
): Promise<Started | undefined> {
  const { db } = transaction;
  const chat = await readChatRow(db, turn.chatId);
  if (heldBy(await readTurnRow(db, turn.id))) return undefined;
  const first = turn.startedAt
    ? {}
    : { startedAt: now(), baseId: chat.headId, instructionsDigest: digest(instructions) };
  const started = await updateOpenTurn(db, turn.id, { ...first, ...changes, status: "running", waitingUntil: null });
  if (!started) return undefined;
  const announced = turn.status === "running" ? null : await announceTurn(transaction, started);
  const prompts = announced?.prompts ?? (await readPrompts(db, turn.id));
  const bindings = await readBindings(db, chat.id);
  if (turn.startedAt) return { turn: started, prompts: await withLoggedFiles(db, prompts), chat, bindings };

  const logged = prompts.map(
    (typed) =>
      completed.find(({ prompt }) => prompt.id === typed.id && prompt.text === typed.text) ?? {
        prompt: typed,
        notices: [],
      },
  );
  const additions = logged.flatMap(({ prompt, notices }): Addition[] => [
    { id: prompt.id, message: messageOfPrompt(prompt) },
    ...notices.map((message) => ({ message })),
  ]);
  const headId = (await addToLog(transaction, turn, [...leadIn, ...additions])).at(-1)?.id ?? chat.headId;
  const { provider } = splitModelId(turn.model);
  if (bindings.size > Number(bindings.has(provider))) await recordTurnAway(db, chat.id, provider);
  // From here there is history. Should no session ever come of it, the next turn can say so.
  const isUnexplained = chat.headId === null && chat.cause === null && bindings.size === 0;
  const cause = isUnexplained ? "session_unconfirmed" : chat.cause;
  if (isUnexplained) await updateChat(db, chat.id, { cause });
  return { turn: started, prompts: logged.map(({ prompt }) => prompt), chat: { cause, headId }, bindings };
}
