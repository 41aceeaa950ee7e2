import { randomUUID } from "node:crypto";
import { limits } from "../chat/limits.ts";
import { Problem, parse } from "../chat/problem.ts";
import { PromptEdit, type Turn } from "../chat/turn.ts";
import { readPrompts, updatePrompt } from "../store/prompts.ts";
import { swapPlaces } from "../store/queue.ts";
import { readTurnRow, type TurnChanges } from "../store/turns.ts";
import type { Core } from "./core.ts";
import { changeTurn } from "./log.ts";
import { checkReplacement } from "./prompt-check.ts";
import { findEarlier, storePrompt } from "./send.ts";

/** What a user can do with a turn that has not started. */

export async function editQueuedTurn(core: Core, id: string, input: PromptEdit): Promise<Turn> {
  const edit = parse(PromptEdit, input);
  const { chatId, model } = await readTurnRow(core.store.db, id);
  const text = await checkReplacement(core, chatId, { ...edit, model });
  return changeQueuedTurn(core, id, { editingUntil: null }, text);
}

/** The turn waits until the edit ends. Those behind it wait only for a while, since its editor may be gone. */
export async function beginEdit(core: Core, id: string): Promise<Turn> {
  const editingUntil = new Date(Date.now() + limits.editHoldMs).toISOString();
  const turn = await changeQueuedTurn(core, id, { editingUntil });
  core.workers.wakeAfterEdit(turn.chatId);
  return turn;
}

export function abandonEdit(core: Core, id: string): Promise<Turn> {
  return changeQueuedTurn(core, id, { editingUntil: null });
}

export function releaseTurn(core: Core, id: string): Promise<Turn> {
  return changeQueuedTurn(core, id, { held: null, editingUntil: null });
}

async function changeQueuedTurn(core: Core, id: string, changes: TurnChanges, text?: string): Promise<Turn> {
  const { chatId, editingUntil } = await readTurnRow(core.store.db, id);
  const turn = await core.store.write(
    async (transaction) => {
      const { db } = transaction;
      const { status, startedAt } = await readTurnRow(db, id);
      const [prompt] = await readPrompts(db, id);
      if (status !== "queued" || startedAt || !prompt) {
        const remedy = text === undefined ? "Send a new message instead." : "Retry it with the new text instead.";
        throw new Problem("conflict", "This turn has left the queue.", remedy);
      }
      if (text !== undefined) await updatePrompt(db, { ...prompt, text });
      return (await changeTurn(transaction, id, changes)) as Turn;
    },
    { durable: true, chatId },
  );
  // Not for new words alone: a passing command must not start a queue that a server left.
  if (editingUntil || text === undefined) core.workers.wake(chatId);
  return turn;
}

/** An ended turn is final, so a copy takes its place in the queue. Asking again gives the same copy. */
export async function restoreCancelledTurn(core: Core, id: string): Promise<Turn> {
  const { chatId } = await readTurnRow(core.store.db, id);
  const receipt = { idempotencyKey: `restore ${id}`, requestDigest: id };
  const turn = await core.store.write(
    async (transaction) => {
      const { db } = transaction;
      const earlier = await findEarlier(db, chatId, receipt.idempotencyKey, receipt.requestDigest);
      if (earlier) return earlier;
      const cancelled = await readTurnRow(db, id);
      const { status, startedAt, origin, model, permissions, budgetUsd, held, createdAt } = cancelled;
      const [prompt] = await readPrompts(db, id);
      if (status !== "stopped" || startedAt || origin !== "user" || !prompt) {
        const detail = "This is not a message of yours that was cancelled in the queue.";
        throw new Problem("conflict", detail, "Retry the turn, or send a new message.");
      }
      const delivery = { model, receipt, terms: { permissions, budgetUsd } };
      const copy = await storePrompt(core, transaction, chatId, { ...prompt, id: randomUUID() }, delivery);
      await swapPlaces(db, cancelled, await readTurnRow(db, copy.id));
      return (await changeTurn(transaction, copy.id, { held, createdAt })) as Turn;
    },
    { durable: true, chatId },
  );
  if (!turn.held) core.workers.wake(chatId);
  return turn;
}
