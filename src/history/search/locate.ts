import { chatMessagesOf } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { MessagePlace } from "../../chat/search.ts";
import { outlinesFrom } from "../../store/branch-reader.ts";
import { anyReaches, readAbandonedHeads } from "../../store/branches.ts";
import { readChatRow } from "../../store/chats.ts";
import { readEntry } from "../../store/entries.ts";
import { cursorAt } from "../../store/page.ts";
import type { Database } from "../../store/schema/tables.ts";

export async function locateMessage(db: Database, chatId: string, entryId: string): Promise<MessagePlace> {
  const { headId } = await readChatRow(db, chatId);
  const [message] = chatMessagesOf([await readEntry(db, entryId)]);
  for (const head of [headId, ...(await readAbandonedHeads(db, chatId))]) {
    if (message && (await anyReaches(db, [head], entryId)))
      return head === headId
        ? { message, otherBranch: null, cursor: await cursorAfter(db, headId, entryId) }
        : { message, otherBranch: head, cursor: null };
  }
  throw new Problem("not_found", "That message is no part of this chat.", "Search for it again.");
}

/** A reader can show the message among its neighbours from there, without all that came later. */
async function cursorAfter(db: Database, headId: string | null, entryId: string): Promise<string | null> {
  const turnEnds: { id: string; turnId: string; newer: number }[] = [];
  let newer = 0;
  for await (const page of outlinesFrom(db, headId)) {
    for (const { id, turnId, messageBytes } of page) {
      if (id === entryId) {
        const end = turnEnds.findLast((each) => newer - each.newer >= limits.defaultPageItems / 2);
        return end && end.newer > 0 ? cursorAt(end.id) : null;
      }
      if (turnEnds.at(-1)?.turnId !== turnId) turnEnds.push({ id, turnId, newer });
      if (messageBytes > 0) newer += 1;
    }
  }
  return null;
}
