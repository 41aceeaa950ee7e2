import type { Entry } from "../../chat/entry.ts";
import { type Reason, toReason } from "../../chat/reasons.ts";
import { readMessagesUpTo } from "../../store/branch-reader.ts";
import { readChatRow } from "../../store/chats.ts";
import { readHostMessages } from "../../store/conversations.ts";
import type { Database } from "../../store/schema/tables.ts";
import { readTurnRow } from "../../store/turns.ts";
import { type Comparison, compare, goesOnFrom } from "./compare.ts";
import type { Conversation } from "./conversation.ts";
import { type List, wordsOf } from "./list.ts";

/** What it takes to make the log hold a list. */
interface Changes extends Comparison {
  /** The log holds messages after the base that the list does not, as of a turn that was cut short. */
  cutsTail: boolean;
  branchCause: Reason | null;
  /** The list has replies that none of our runtimes gave. */
  wasAway: boolean;
}

/** In the usual case it reads a few rows, however long the list is. */
export async function changesFor(db: Database, conversation: Conversation, list: List): Promise<Changes> {
  const { chatId, tip, cause } = conversation;
  const last = await readHostMessages(db, chatId, tip ?? "");
  const known = goesOnFrom(list, last.get(tip ?? "")) ? last : await readHostMessages(db, chatId);
  const comparison = compare(list, conversation, known);
  const { difference, baseId, from, promptAt } = comparison;

  const newest = await lastMessageAt(db, (await readChatRow(db, chatId)).headId);
  const cutsTail = newest?.id !== (await lastMessageAt(db, baseId))?.id;
  const lastTurn = cutsTail && newest ? await readTurnRow(db, newest.turnId) : null;
  // Someone wrote in the chat behind the host's back, as from the web app.
  const hasStrangers = lastTurn && lastTurn.origin !== "host";
  const recorded = cause !== null && (difference || tip === null) ? toReason(cause) : null;

  const unfinished = lastTurn?.status !== "done" && cutsTail && newest?.message?.role === "assistant";
  const broken = unfinished ? wordsOf(newest.message?.blocks ?? []).trim() : "";
  const isOurs = (words: string): boolean => broken !== "" && (broken.startsWith(words) || words.startsWith(broken));
  const wasAway = list
    .slice(from, promptAt)
    .some(({ role, digest, blocks }) => role === "assistant" && !known.has(digest) && !isOurs(wordsOf(blocks).trim()));
  const branchCause = recorded ?? difference ?? (hasStrangers ? "history_rolled_back" : null);
  return { ...comparison, cutsTail, branchCause, wasAway };
}

async function lastMessageAt(db: Database, entryId: string | null): Promise<Entry | undefined> {
  return entryId === null ? undefined : (await readMessagesUpTo(db, entryId, 1))[0];
}
