import { digest } from "../chat/digest.ts";
import { textMessage } from "../chat/message.ts";
import { splitModelId } from "../chat/model.ts";
import { messageOfPrompt } from "../chat/turn.ts";
import { readBindings, recordTurnAway } from "../store/bindings.ts";
import { readChatRow, updateChat } from "../store/chats.ts";
import { readEntry } from "../store/entries.ts";
import { readProject } from "../store/projects.ts";
import { readPrompts } from "../store/prompts.ts";
import { type Database, now } from "../store/schema.ts";
import type { Transaction } from "../store/store.ts";
import { readTurnRow, type TurnChanges, type TurnRow, updateOpenTurn } from "../store/turns.ts";
import { workingFolderOf } from "./folders.ts";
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
  opening: string | null = null,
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
  if (opening) additions.unshift({ message: textMessage("context", opening) });
  if (chat.cause === "imported") additions.unshift(...(await standInNotice(db, chat.projectId)));
  await addToLog(transaction, turn, [...(await newInstructions(db, chat.headId, instructions)), ...additions]);
  await recordTurnAway(db, chat.id, splitModelId(turn.model).provider);
  // From here there is history. Should no session ever come of it, the next turn can say so.
  if (chat.headId === null && chat.cause === null && (await readBindings(db, chat.id)).size === 0) {
    await updateChat(db, chat.id, { cause: "session_unconfirmed" });
  }
  return started;
}

/** Changed instructions are appended as a message, because a changed system prompt would lose the cache. */
async function newInstructions(db: Database, headId: string | null, instructions: string): Promise<Addition[]> {
  if (headId === null) return [];
  const before = await readTurnRow(db, (await readEntry(db, headId)).turnId);
  if ((before.instructionsDigest ?? digest("")) === digest(instructions)) return [];
  const text = instructions
    ? `The project's instructions have changed. These replace the earlier ones:\n\n${instructions}`
    : "The project's earlier instructions no longer apply.";
  return [{ message: textMessage("context", text) }];
}

async function standInNotice(db: Database, projectId: string): Promise<Addition[]> {
  const project = await readProject(db, projectId);
  if (workingFolderOf(project) === project.path) return [];
  const text = `The folder ${project.path} does not exist, so the agent works in a stand-in. Give the project its new path.`;
  return [{ message: textMessage("notice", text) }];
}
