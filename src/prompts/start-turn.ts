import { randomUUID } from "node:crypto";
import { digest } from "../base/digest.ts";
import type { Binding } from "../chat/binding.ts";
import type { Message } from "../chat/message.ts";
import { textMessage } from "../chat/message.ts";
import { splitModelId } from "../chat/model.ts";
import type { Prompt } from "../chat/turn.ts";
import { messageOfPrompt } from "../chat/turn.ts";
import type { Untrusted } from "../runtimes/untrusted.ts";
import { readBindings, recordTurnAway } from "../store/bindings.ts";
import type { ChatRow } from "../store/chats.ts";
import { readChatRow, updateChat } from "../store/chats.ts";
import { findCompared } from "../store/comparisons.ts";
import type { Addition } from "../store/log.ts";
import { addToLog, announceTurn } from "../store/log.ts";
import { readPrompts } from "../store/prompts.ts";
import { heldBy } from "../store/queue.ts";
import type { Database } from "../store/schema/tables.ts";
import { now } from "../store/schema/tables.ts";
import type { Transaction } from "../store/transaction.ts";
import type { TurnChanges, TurnRow } from "../store/turns.ts";
import { readInstructionsAt, readTurnRow, updateOpenTurn } from "../store/turns.ts";
import type { ChatContext } from "../workspace/chat-context.ts";
import { workingFolderOf } from "../workspace/folders.ts";
import type { CompletedPrompt } from "./files.ts";
import { withLoggedFiles } from "./files.ts";
import { setupMessages } from "./setup-notice.ts";

/** What joins the log just ahead of a turn's prompt. */
export type LeadIn = { id: string; message: Message }[];

export async function readLeadIn(
  db: Database,
  context: ChatContext,
  hooks?: { opening(context: ChatContext): Promise<string | null> | undefined },
  untrusted?: Untrusted,
): Promise<LeadIn> {
  const isFirst = context.chat.headId === null;
  const opening = isFirst && (await hooks?.opening(context));
  const messages = [
    await newInstructions(db, context),
    await newFolder(db, context),
    standInNotice(context),
    ...(await setupMessages(db, context.chat)),
    untrusted && !untrusted.isHarmless ? trustNotice(context) : null,
    opening ? textMessage("context", opening) : null,
  ];
  return messages.flatMap((message) => (message ? { id: randomUUID(), message } : []));
}

/** Changed instructions are appended as a message, because a changed system prompt would lose the cache. */
async function newInstructions(
  db: Database,
  { chat, project: { instructions } }: ChatContext,
): Promise<Message | null> {
  if (chat.headId === null) return null;
  if (((await readInstructionsAt(db, chat.headId)) ?? digest("")) === digest(instructions)) return null;
  const text = instructions
    ? `The project's instructions have changed. These replace the earlier ones:\n\n${instructions}`
    : "The project's earlier instructions no longer apply.";
  return textMessage("context", text);
}

/** A compared fork keeps its parent's system prompt for the cache's sake, and that names the parent's folder. */
async function newFolder(db: Database, { chat, folder }: ChatContext): Promise<Message | null> {
  if (!chat.forkedFrom || !chat.headId || (await findCompared(db, chat.id))?.movedAfter !== chat.headId) return null;
  const text = `Your working folder is now ${folder}. It has the files of the folder that you worked in so far. Wherever a path above is in that folder, use the same path in the new one, and change nothing in the old one.`;
  return textMessage("context", text);
}

function standInNotice({ chat, project }: ChatContext): Message | null {
  if (chat.cause !== "imported" || workingFolderOf(project) === project.path) return null;
  const text = `The folder ${project.path} does not exist, so the agent works in a stand-in. Give the project its new path.`;
  return textMessage("notice", text);
}

function trustNotice({ chat, project }: ChatContext): Message | null {
  if (chat.headId !== null && chat.cause !== "imported") return null;
  const text = `The folder ${project.path} is not trusted, so the agent works without its setup. Decide in the project's settings.`;
  return textMessage("notice", text);
}

/** A running turn, and its chat as the start has left it. */
interface Started {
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
  // A turn is shown by its entries, and one that continues another has no prompt.
  if (prompts.length === 0)
    additions.push({ message: textMessage("notice", "Going on from where the last turn ended.") });
  const headId = (await addToLog(transaction, turn, [...leadIn, ...additions])).at(-1)?.id ?? chat.headId;
  const { provider } = splitModelId(turn.model);
  if (bindings.size > Number(bindings.has(provider))) await recordTurnAway(db, chat.id, provider);
  // From here there is history. Should no session ever come of it, the next turn can say so.
  const isUnexplained = chat.headId === null && chat.cause === null && bindings.size === 0;
  const cause = isUnexplained ? "session_unconfirmed" : chat.cause;
  if (isUnexplained) await updateChat(db, chat.id, { cause });
  return { turn: started, prompts: logged.map(({ prompt }) => prompt), chat: { cause, headId }, bindings };
}
