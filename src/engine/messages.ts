import { z } from "zod";
import { type ChatMessage, chatMessagesOf } from "../chat/entry.ts";
import type { Turn } from "../chat/turn.ts";
import { readChatRow } from "../store/chats.ts";
import { readMessagesUpTo } from "../store/entries.ts";
import { type Page, type PageRequest, pageOf, readCursor } from "../store/page.ts";
import { readTurn } from "../store/turns.ts";
import type { Core } from "./core.ts";

export interface MessagePage extends Page<ChatMessage> {
  turns: Turn[];
  lastEventId: number;
}

/** Pages backwards from the newest message of the chat's branch. Within a page, the oldest comes first. */
export async function listMessages(
  { store: { db } }: Core,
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
