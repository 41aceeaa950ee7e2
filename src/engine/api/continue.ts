import { Problem, parse } from "../../chat/problem.ts";
import type { TurnTerms } from "../../chat/starter.ts";
import type { Turn } from "../../chat/turn.ts";
import { Continuation } from "../../chat/turn.ts";
import { readLivingChat } from "../../store/chats.ts";
import { isAtEndOf } from "../../store/entries.ts";
import { announceTurn } from "../../store/log.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { TurnRow } from "../../store/turns.ts";
import { hasActiveTurn, insertTurn, readTurn, readTurnRow, termColumns } from "../../store/turns.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { readRetryTerms } from "../../workspace/turn-terms.ts";
import { rewindAndSend } from "./branches.ts";
import type { ApiDeps } from "./deps.ts";

/** Queues a turn that goes on from where a limit ended another: at once, on another model, or when the limit ends. */
export async function continueTurn(deps: ApiDeps, chatId: string, how: Continuation, terms?: TurnTerms): Promise<Turn> {
  const { store, catalog, coordinator, workers } = deps;
  const request = parse(Continuation, how);
  workers.requireOpen();
  const ended = await readTurnRow(store.db, request.turn);
  await requireLast(store.db, chatId, ended);
  const { error, prompts } = await readTurn(store.db, ended.id);
  if (!error?.canContinue)
    throw new Problem("conflict", "No limit has ended this turn.", "Retry the turn, or send a new message.");
  const model = catalog.resolve(request.model ?? ended.model).model.id;
  if (request.wait && (!error.resetsAt || model !== ended.model)) {
    const detail = `No limit with a known end holds for ${model}.`;
    throw new Problem("invalid", detail, "Go on without waiting.");
  }
  const waitingUntil = request.wait ? error.resetsAt : undefined;

  const queue = async (transaction: Transaction): Promise<Turn> => {
    const { db } = transaction;
    await requireLast(db, chatId, ended);
    const { chat, permissions } = await readChatContext(db, chatId);
    const { untrusted, ...bounded } = await readRetryTerms(db, chatId, ended, terms ?? {});
    const bounds = { ...termColumns(bounded), beganIn: chat.projectId, chatPermissions: permissions };
    return announceTurn(
      transaction,
      await insertTurn(db, { chatId, status: "queued", model, waitingUntil, ...bounds }),
    );
  };
  return coordinator.withLock(`resend ${chatId}`, async () => {
    // A prompt that got no answer is sent again, so that the agent reads its commands and mentions.
    if (ended.firstTokenMs === null && prompts.length > 0) {
      await requireLast(store.db, chatId, ended);
      return rewindAndSend(deps, chatId, { turn: ended.id, model }, undefined, terms, waitingUntil);
    }
    const turn = await store.write(queue, { durable: true, chatId });
    workers.wake(chatId);
    return turn;
  });
}

async function requireLast(db: Database, chatId: string, turn: TurnRow): Promise<void> {
  const { headId } = await readLivingChat(db, chatId);
  if ((await hasActiveTurn(db, chatId)) || !(await isAtEndOf(db, headId, turn)))
    throw new Problem("conflict", "The chat has moved on since that turn.", "Send a new message instead.");
}
