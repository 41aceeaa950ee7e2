import { chatMessagesOf } from "../../chat/entry.ts";
import { Problem } from "../../chat/problem.ts";
import type { MessagePlace } from "../../chat/search.ts";
import { anyReaches, readAbandonedHeads } from "../../store/branches.ts";
import { readChatRow } from "../../store/chats.ts";
import { readEntry } from "../../store/entries.ts";
import type { Database } from "../../store/schema/tables.ts";

export async function locateMessage(db: Database, chatId: string, entryId: string): Promise<MessagePlace> {
  const { headId } = await readChatRow(db, chatId);
  const [message] = chatMessagesOf([await readEntry(db, entryId)]);
  for (const head of [headId, ...(await readAbandonedHeads(db, chatId))]) {
    if (message && (await anyReaches(db, [head], entryId)))
      return { message, otherBranch: head === headId ? null : head };
  }
  throw new Problem("not_found", "That message is no part of this chat.", "Search for it again.");
}
