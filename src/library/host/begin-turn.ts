import { withoutUndefined } from "../../base/without-undefined.ts";
import type { Message } from "../../chat/message.ts";
import type { Turn } from "../../chat/turn.ts";
import { recordBranchCause, recordTurnAway } from "../../store/bindings.ts";
import { moveHead } from "../../store/branches.ts";
import { readChatRow, readLivingChat, updateChat } from "../../store/chats.ts";
import { saveConversation, saveHostMessages } from "../../store/conversations.ts";
import type { Lease } from "../../store/leases.ts";
import type { Transaction } from "../../store/transaction.ts";
import { readTurnRows } from "../../store/turns.ts";
import type { LibraryDeps } from "../deps.ts";
import { addBroughtTurns, host } from "./brought-turns.ts";
import type { Call } from "./call.ts";
import { changesFor } from "./changes.ts";
import { type Conversation, requireEmbedding } from "./conversation.ts";
import { callsOf } from "./list.ts";
import { storeAsPrompt, storeMessage } from "./stored-messages.ts";

/**
 * Makes the log hold the host's list, records why it had to change, and queues the prompt, all in one transaction.
 * `onQueued` runs inside it, before any worker can see the turn.
 */
export async function beginTurn<T>(
  deps: LibraryDeps,
  conversation: Conversation,
  call: Call,
  onQueued: (turn: Turn) => T,
): Promise<T> {
  const { store, control } = deps;
  const { chatId } = conversation;
  const { list, model, thinking } = call;
  const chat = await readLivingChat(store.db, chatId);
  requireEmbedding(deps, model ?? chat.model);
  call.signal?.throwIfAborted();
  // A turn that a crash left queued adds its prompt to the log as it fails, so it must end before the log is compared.
  await control.cancelQueue(chatId);
  const changes = await changesFor(store.db, conversation, list);
  const { baseId, from, promptAt, cutsTail, branchCause, wasAway } = changes;
  const prompt = await storeAsPrompt(deps, list.slice(promptAt));
  const brought: Message[] = [];
  for (const item of list.slice(from, promptAt)) brought.push(await storeMessage(deps, item));
  const [open] = await readTurnRows(store.db, { status: "running", chatId });
  const isLevel = !open && !cutsTail && !branchCause && brought.length === 0;

  async function write(transaction: Transaction): Promise<T> {
    const { db } = transaction;
    if (cutsTail || open) await moveHead(db, chatId, (await readChatRow(db, chatId)).headId, baseId);
    if (branchCause) await recordBranchCause(db, chatId, branchCause);
    if (wasAway) await recordTurnAway(db, chatId, "");
    const ids = brought.length > 0 ? await addBroughtTurns(db, chatId, brought, call.system) : [];
    if (!isLevel) await transaction.emit(chatId, { type: "rewound" });
    const rows = list.slice(from).map((item, index) => {
      return { ...item, entryId: callsOf(item.blocks).length > 0 ? null : (ids[index] ?? null) };
    });
    await saveHostMessages(db, chatId, rows);
    await saveConversation(db, call.key, { tip: list.at(-1)?.digest, isCutShort: 0, cause: null });
    await updateChat(db, chatId, withoutUndefined({ id: chatId, model, thinking }));
    const terms = { startedBy: host, permissions: call.builtInTools ? null : ("allow" as const) };
    const receipt = { idempotencyKey: null, requestDigest: null };
    return onQueued(await deps.control.enqueue(transaction, chatId, prompt, { receipt, terms }));
  }

  call.signal?.throwIfAborted();
  const commit = (lease: Lease): Promise<T> => store.write(write, { lease, durable: true });
  if (isLevel) return control.betweenTurns(chatId, commit);
  const results = list[promptAt - 1];
  const isSteered = open && promptAt < list.length && results?.role === "tool" && results.parent === conversation.tip;
  const closeCause = branchCause ?? (wasAway ? "model_selected" : isSteered ? "host_steered" : "tainted_abort");
  return control.exclusive(chatId, closeCause, commit);
}
