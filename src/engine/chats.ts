import { randomUUID } from "node:crypto";
import type { Updateable } from "kysely";
import { withoutUndefined } from "../base/without-undefined.ts";
import { type Chat, ChatChanges } from "../chat/chat.ts";
import { Problem, parse } from "../chat/problem.ts";
import { type ChatRow, insertChat, readChat, readChatRow, updateChat } from "../store/chats.ts";
import { readProject } from "../store/projects.ts";
import { type Database, now } from "../store/schema/tables.ts";
import type { Transaction } from "../store/store.ts";
import type { Core } from "./core.ts";
import { cancelQueuedTurns } from "./turns.ts";

export async function announceChat({ db, emit }: Transaction, id: string): Promise<Chat> {
  await emit(id, { type: "chat", chat: await readChat(db, id) });
  return readChat(db, id);
}

export async function readLivingChat(db: Database, id: string): Promise<ChatRow> {
  return requireLiving(await readChatRow(db, id));
}

/** Refuses a chat that is in the trash. */
export function requireLiving(chat: ChatRow): ChatRow {
  if (chat.trashedAt) throw new Problem("gone", "This chat is in the trash.", "Restore it, or start a new chat.");
  return chat;
}

/** A chat with no history and every setting at its default. */
export function blankChat(projectId: string, model: string): ChatRow {
  const marks = { title: null, titledByUser: 0, archived: 0, starred: 0, unread: 0 };
  const settings = {
    model,
    thinking: "default",
    permissions: null,
    continuity: null,
    account: null,
    worktree: null,
  } as const;
  const history = { forkedFrom: null, headId: null, cause: null, lastEventId: 0 };
  const times = { createdAt: now(), updatedAt: now(), trashedAt: null };
  return { id: randomUUID(), projectId, ...marks, ...settings, ...history, ...times };
}

export function createChat(core: Core, projectId: string, input: ChatChanges = {}): Promise<Chat> {
  const columns = columnsOf(core, input);
  return core.store.write(async (transaction) => {
    const project = await readProject(transaction.db, projectId);
    const chat = { ...blankChat(projectId, project.model ?? core.catalog.defaultModel()), ...columns };
    await insertChat(transaction.db, chat);
    return announceChat(transaction, chat.id);
  });
}

/** No binding is touched: the next turn's plan finds what differs. */
export async function changeChat(core: Core, id: string, input: ChatChanges): Promise<Chat> {
  const columns = columnsOf(core, input);
  const chat = await core.store.write(
    async (transaction) => {
      await readChatRow(transaction.db, id);
      await updateChat(transaction.db, id, { id, ...columns });
      return announceChat(transaction, id);
    },
    { chatId: id },
  );
  if (input.permissions !== undefined || input.archived) await core.workers.applySettings({ chatId: id });
  return chat;
}

/** Marked first, so that no send slips in while its turns are being stopped. */
export async function trashChat(core: Core, id: string): Promise<void> {
  await setTrashed(core, id, true);
  await cancelQueuedTurns(core, id);
  const worker = core.cluster ? core.workers.of(id) : core.workers.find(id);
  await worker?.hold("session_shutdown", () => cancelQueuedTurns(core, id));
}

export function restoreChat(core: Core, id: string): Promise<Chat> {
  return setTrashed(core, id, false);
}

function setTrashed({ store }: Core, id: string, isTrashed: boolean): Promise<Chat> {
  return store.write(async (transaction) => {
    const { trashedAt } = await readChatRow(transaction.db, id);
    await updateChat(transaction.db, id, { trashedAt: isTrashed ? (trashedAt ?? now()) : null });
    return announceChat(transaction, id);
  });
}

export function columnsOf({ catalog, accounts }: Core, input: ChatChanges): Updateable<ChatRow> {
  const changes = parse(ChatChanges, input);
  if (changes.model !== undefined) catalog.find(changes.model);
  if (changes.account) accounts.find(changes.account);
  const fields = Object.entries(withoutUndefined(changes));
  const columns = Object.fromEntries(fields.map(([key, value]) => [key, typeof value === "boolean" ? +value : value]));
  return changes.title === undefined ? columns : { ...columns, titledByUser: Number(changes.title !== null) };
}
