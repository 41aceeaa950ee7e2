import type { BranchPoint } from "../chat/chat.ts";
import { Problem } from "../chat/problem.ts";
import { anyReaches, readAbandonedHeads } from "./branches.ts";
import type { ChatRow } from "./chats.ts";
import { readEntriesOfTurn, readEntry } from "./entries.ts";
import type { Database } from "./schema/tables.ts";
import { readTurnRow } from "./turns.ts";

/** Returns the entry that a point names, on any of the chat's branches. Null is the very start. */
export async function entryAt(db: Database, chat: ChatRow, point: BranchPoint): Promise<string | null> {
  const heads = [chat.headId, ...(await readAbandonedHeads(db, chat.id))];
  // A chat keeps every branch that it made, so only what it took from another needs a walk up the tree.
  const requireInChat = async (entryId: string | undefined | null, madeIn: string, what: string): Promise<void> => {
    if (entryId && (madeIn === chat.id || (await anyReaches(db, heads, entryId)))) return;
    throw new Problem("invalid", `That ${what} is no part of this chat's history.`, "Choose one from its messages.");
  };

  if ("afterEntry" in point) {
    if (point.afterEntry === null) return null;
    const { id, turnId } = await readEntry(db, point.afterEntry);
    await requireInChat(id, (await readTurnRow(db, turnId)).chatId, "entry");
    return withBookkeeping(db, turnId, id);
  }
  const turn = await readTurnRow(db, "afterTurn" in point ? point.afterTurn : point.beforeTurn);
  if (!turn.startedAt) throw new Problem("conflict", "That turn never started.", "Choose a turn that has run.");
  if ("beforeTurn" in point) {
    await requireInChat((await readEntriesOfTurn(db, turn.id))[0]?.id, turn.chatId, "turn");
    return turn.baseId;
  }
  if (!turn.endedAt) throw new Problem("conflict", "That turn is still running.", "Wait for its end, or stop it.");
  await requireInChat(turn.lastEntryId, turn.chatId, "turn");
  return turn.lastEntryId;
}

/** The unseen records that follow a message were sent with it, so a branch without them would miss the cache. */
async function withBookkeeping(db: Database, turnId: string, entryId: string): Promise<string> {
  // A running attempt may yet be discarded, and its records with it.
  if (!(await readTurnRow(db, turnId)).endedAt) return lastShownUpTo(db, entryId);
  let last = entryId;
  for (const { id, parentId, message } of await readEntriesOfTurn(db, turnId))
    if (parentId === last && !message) last = id;
  return last;
}

async function lastShownUpTo(db: Database, entryId: string): Promise<string> {
  const { message, parentId } = await readEntry(db, entryId);
  return message || parentId === null ? entryId : lastShownUpTo(db, parentId);
}
