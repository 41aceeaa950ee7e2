import { derivedUuid } from "../../base/digest.ts";
import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import { isWider } from "../../chat/permissions.ts";
import type { Trigger } from "../../chat/trigger.ts";
import { hasRunIn, readOpenRuns, readRunRow, updateOpenRun } from "../../store/automation/trigger-runs.ts";
import { findTriggerRow, updateTrigger } from "../../store/automation/triggers.ts";
import { announceChat, type ChatRow, defaultChatRow, insertChat, readChatRows, updateChat } from "../../store/chats.ts";
import { readProject } from "../../store/projects.ts";
import { type Database, now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { listTurns } from "../../store/turns.ts";
import type { AutomationDeps } from "../deps.ts";
import { nameOfFiring } from "./firing.ts";

/** Gives the chat that a run takes place in, and makes it if need be. */
export async function chatOfRun(
  deps: AutomationDeps,
  transaction: Transaction,
  trigger: Trigger,
  runId: string,
): Promise<string> {
  const { db } = transaction;
  const { chatId: chosen, firing } = await readRunRow(db, runId);
  if (chosen !== null) return chosen;
  const chatId = (await findStandingChat(db, trigger)) ?? (await takeNewChat(deps, transaction, trigger, firing));
  await updateOpenRun(db, runId, { chatId });
  return chatId;
}

/**
 * Makes the new chat of a scheduled run that is nearly due, since an agent can start ahead only in a chat. Gives null
 * where that run would start no process in it at once. Whatever calls the run off must call `eraseUnusedChat`.
 */
export function makeChatAhead(deps: AutomationDeps, trigger: Trigger): Promise<string | null> {
  const make = async (transaction: Transaction): Promise<string | null> => {
    const { db } = transaction;
    const present = await findTriggerRow(db, trigger.id);
    if (!trigger.nextRunAt || present?.nextRunAt !== trigger.nextRunAt || present.runIn !== "new") return null;
    const id = idOfNextChat(trigger);
    if ((await readChatRows(db, { id })).length > 0) return id;
    // A worktree is made only for a run that has begun.
    const { startInWorktree } = await readProject(db, trigger.projectId);
    if (startInWorktree || (await readOpenRuns(db, trigger.id)).length > 0) return null;
    const chat = await newChatRow(deps, db, trigger, new Date(trigger.nextRunAt));
    if (!deps.catalog.runtimeOf(chat.model)?.capabilities.process) return null;
    await insertChat(db, { ...chat, id });
    return (await announceChat(transaction, id)).id;
  };
  return deps.store.write(make, { installation: true });
}

/** Erases the chat that was made for the trigger's `nextRunAt`, unless that run or anyone else has used it. */
export async function eraseUnusedChat({ store, eraseChat }: AutomationDeps, trigger: Trigger): Promise<void> {
  const id = idOfNextChat(trigger);
  // Most runs have none, or have taken it, and need not wait for every other write to learn that.
  if (!(await isUnused(store.db, id, trigger))) return;
  const trash = async ({ db }: Transaction): Promise<boolean> => {
    if (!(await isUnused(db, id, trigger))) return false;
    await updateChat(db, id, { trashedAt: now() });
    return true;
  };
  if (await store.write(trash, { installation: true })) await eraseChat(id);
}

/** The id follows from the firing, so that any server finds the chat, also after a crash. */
function idOfChat(triggerId: string, firing: string): string {
  return derivedUuid("trigger", triggerId, firing);
}

function idOfNextChat({ id, nextRunAt }: Trigger): string {
  return idOfChat(id, nameOfFiring({ cause: "schedule", name: nextRunAt ?? "" }));
}

async function isUnused(db: Database, id: string, { projectId }: Trigger): Promise<boolean> {
  const [chat] = await readChatRows(db, { id });
  if (!chat || chat.trashedAt || chat.projectId !== projectId || (await hasRunIn(db, id))) return false;
  return (await listTurns(db, id, { limit: 1 })).items.length === 0;
}

async function findStandingChat(db: Database, { runIn, chatId, projectId }: Trigger): Promise<string | undefined> {
  const [chat] = runIn === "standing" && chatId ? await readChatRows(db, { id: chatId }) : [];
  return chat && !chat.trashedAt && chat.projectId === projectId ? chat.id : undefined;
}

async function takeNewChat(
  deps: AutomationDeps,
  transaction: Transaction,
  trigger: Trigger,
  firing: string,
): Promise<string> {
  const { db } = transaction;
  const chat = await newChatRow(deps, db, trigger, new Date());
  const madeAhead = idOfChat(trigger.id, firing);
  const id = (await isUnused(db, madeAhead, trigger)) ? madeAhead : chat.id;
  const { title, model, permissions } = chat;
  // The trigger may have been changed since that chat was made.
  if (id === madeAhead) await updateChat(db, id, { title, model, permissions });
  else await insertChat(db, chat);
  await announceChat(transaction, id);
  if (trigger.runIn === "standing") await updateTrigger(db, trigger.id, { chatId: id });
  return id;
}

async function newChatRow({ catalog }: AutomationDeps, db: Database, trigger: Trigger, at: Date): Promise<ChatRow> {
  const { projectId, name, timeZone, runIn } = trigger;
  const project = await readProject(db, projectId);
  // A bad model is refused here, so that a run that cannot start leaves no empty chat behind.
  const { model } = catalog.resolve(trigger.model ?? project.model ?? catalog.defaultModel());
  const time = at.toLocaleString("sv", { timeZone, dateStyle: "short", timeStyle: "short" });
  const title = runIn === "standing" ? name : `${shorten(name, limits.derivedTitleChars)}, ${time}`;
  // Otherwise the next prompt would go on from a stranger's payload under the project's wider permissions.
  const isNarrower = runIn === "new" && trigger.permissions && isWider(project.permissions, trigger.permissions);
  const permissions = isNarrower ? trigger.permissions : null;
  return { ...defaultChatRow(projectId, model.id), title, titledByUser: 1, permissions };
}
