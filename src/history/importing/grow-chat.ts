import { Problem } from "../../chat/problem.ts";
import { readBindings, recordBranchCause, updateBinding } from "../../store/bindings.ts";
import { anyReaches, moveHead } from "../../store/branches.ts";
import { announceChat, type ChatRow, readChatRow } from "../../store/chats.ts";
import { isHostedChat } from "../../store/conversations.ts";
import { saveFollowedChat } from "../../store/history/followed.ts";
import { countImported, hasOwnTurn } from "../../store/history/imported.ts";
import { countTurns, noteBranch } from "../../store/history/rows.ts";
import { isInTerminal } from "../../store/terminals.ts";
import type { Transaction } from "../../store/transaction.ts";
import { plural } from "../../wording/amounts.ts";
import { takenByHost } from "./hosted.ts";
import type { Job } from "./job.ts";

/** The ends of the branches that have grown. `live` is the one on which the file's conversation now stands. */
export interface Growth {
  live?: string;
  others: string[];
  /** The program that wrote them. */
  program?: string;
}

export function describeGrowth(messages: number): string {
  return `Already imported. ${plural(messages, "new message was", "new messages were")} added to its chat.`;
}

/** Adds entries to a chat that exists, between two of its turns, and in one transaction. */
export async function growChat(
  { deps: { store, control }, isFollowing }: Job,
  chatId: string,
  addEntries: (transaction: Transaction, chat: ChatRow) => Promise<Growth>,
): Promise<void> {
  if ((await isInTerminal(store.db, chatId)) || (await control.isBusy(chatId))) {
    throw new Problem(
      "conflict",
      "It has new messages, but its chat is at work.",
      "Import it again when the turn has ended.",
    );
  }
  const grow = async (transaction: Transaction): Promise<boolean> => {
    const { db, emit } = transaction;
    if (await isHostedChat(db, chatId)) throw takenByHost();
    const chat = await readChatRow(db, chatId);
    const [before, isContinued] = [await countTurns(db, chatId), await hasOwnTurn(db, chatId)];
    const { live, others, program } = await addEntries(transaction, chat);
    await countImported(db, chatId, "importedTurns", (await countTurns(db, chatId)).count - before.count);
    for (const head of live ? [...others, live] : others) await noteBranch(db, chat, head);

    const goesOn = chat.headId === null || (await anyReaches(db, [live ?? null], chat.headId));
    // The file may have gone back to an earlier point. Turns that were taken here are never left behind for that.
    const moves = live && (goesOn || !isContinued);
    if (live && !moves && program && isFollowing) await saveFollowedChat(db, chatId, program, { diverged: 1 });
    if (moves) {
      await moveHead(db, chatId, chat.headId, live);
      const runtimes = [...(await readBindings(db, chatId)).keys()];
      for (const runtime of runtimes) await updateBinding(db, chatId, runtime, { awayCause: "imported" });
      if (!goesOn && runtimes.length > 0) await recordBranchCause(db, chatId, "branch_diverged");
      await emit(chatId, { type: "rewound" });
      await countImported(db, chatId, "importedRewinds", 1);
    }
    await announceChat(transaction, chatId);
    return Boolean(moves);
  };
  if (isFollowing && (await hasOwnTurn(store.db, chatId))) {
    // The chat's own agent stays warm while the terminal's branch grows beside it.
    await control.betweenTurns(chatId, async (lease) => {
      if (await store.write(grow, { lease })) await control.closeAgent(chatId, "imported");
    });
  } else await control.exclusive(chatId, "imported", (lease) => store.write(grow, { lease }));
}
