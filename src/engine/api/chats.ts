import { randomUUID } from "node:crypto";
import type { Updateable } from "kysely";
import { z } from "zod";
import { chatIdOf } from "../../base/digest.ts";
import { withoutUndefined } from "../../base/without-undefined.ts";
import type { Chat, NewChat } from "../../chat/chat.ts";
import { ChatChanges } from "../../chat/chat.ts";
import type { ChatMessage } from "../../chat/entry.ts";
import { chatMessagesOf } from "../../chat/entry.ts";
import { notFound, Problem, parse } from "../../chat/problem.ts";
import type { Turn } from "../../chat/turn.ts";
import { checkSignIns } from "../../providers/sign-ins.ts";
import { readMessagesUpTo } from "../../store/branch-reader.ts";
import type { ChatRow } from "../../store/chats.ts";
import { announceChat, defaultChatRow, insertChat, readChatRow, readChatRows, updateChat } from "../../store/chats.ts";
import type { Page, PageRequest } from "../../store/page.ts";
import { pageOf, readCursor } from "../../store/page.ts";
import { readProject } from "../../store/projects.ts";
import { now } from "../../store/schema/tables.ts";
import { readTurn } from "../../store/turns.ts";
import type { ApiDeps } from "./deps.ts";

export async function createChat(
  deps: ApiDeps,
  projectId: string,
  { idSeed, beside, ...settings }: Omit<NewChat, "worktree"> = {},
): Promise<Chat> {
  const [id, columns] = [idSeed === undefined ? randomUUID() : chatIdOf(idSeed), columnsOf(deps, settings)];
  await checkSignIns(deps.catalog);
  return deps.store.write(
    async (transaction) => {
      const { db } = transaction;
      const project = await readProject(db, projectId);
      if (idSeed !== undefined && (await readChatRows(db, { id })).length > 0)
        throw new Problem("conflict", "A chat was already made with this idSeed.", "Open that one, or give another.");
      const neighbour = beside === undefined ? null : await readChatRow(db, beside);
      if (neighbour && neighbour.projectId !== projectId) throw notFound("chat", neighbour.id);
      const defaults = defaultChatRow(projectId, project.model ?? deps.catalog.defaultModel());
      await insertChat(db, { ...defaults, ...columns, id, worktree: neighbour?.worktree ?? null });
      return announceChat(transaction, id);
    },
    // As for a fork, the neighbour must not leave its worktree meanwhile.
    { chatId: beside ?? id },
  );
}

/** No binding is touched: the next turn's plan finds what differs. */
export async function changeChat(deps: ApiDeps, id: string, input: ChatChanges): Promise<Chat> {
  const columns = columnsOf(deps, input);
  const chat = await deps.store.write(
    async (transaction) => {
      await readChatRow(transaction.db, id);
      await updateChat(transaction.db, id, { id, ...columns });
      return announceChat(transaction, id);
    },
    { chatId: id },
  );
  if (input.permissions !== undefined || input.archived) await deps.workers.applySettings({ chatId: id });
  return chat;
}

export function restoreChat(deps: ApiDeps, id: string): Promise<Chat> {
  return setTrashed(deps, id, false);
}

export function setTrashed({ store }: ApiDeps, id: string, isTrashed: boolean): Promise<Chat> {
  return store.write(
    async (transaction) => {
      const { trashedAt } = await readChatRow(transaction.db, id);
      await updateChat(transaction.db, id, { trashedAt: isTrashed ? (trashedAt ?? now()) : null });
      return announceChat(transaction, id);
    },
    { chatId: id },
  );
}

export function columnsOf({ catalog, accounts }: ApiDeps, input: ChatChanges): Updateable<ChatRow> {
  const changes = parse(ChatChanges, input);
  if (changes.model !== undefined) catalog.find(changes.model);
  if (changes.account) accounts.find(changes.account);
  const fields = Object.entries(withoutUndefined(changes));
  const columns = Object.fromEntries(fields.map(([key, value]) => [key, typeof value === "boolean" ? +value : value]));
  return changes.title === undefined ? columns : { ...columns, titledByUser: Number(changes.title !== null) };
}

export interface MessagePage extends Page<ChatMessage> {
  turns: Turn[];
  lastEventId: number;
}

/** Pages backwards from the newest message of the chat's branch. Within a page, the oldest comes first. */
export async function listMessages(
  { store: { db } }: ApiDeps,
  chatId: string,
  request: PageRequest,
): Promise<MessagePage> {
  const { headId, lastEventId } = await readChatRow(db, chatId);
  const from = readCursor(request, z.string()) ?? headId;
  const entries = from === null ? [] : await readMessagesUpTo(db, from, request.limit + 1);
  const page = pageOf(entries, request.limit, ({ parentId }) => parentId);
  const items = chatMessagesOf(page.items).reverse();
  const turns = await Promise.all([...new Set(items.map(({ turnId }) => turnId))].map((id) => readTurn(db, id)));
  return { items, next: page.next, turns, lastEventId };
}
