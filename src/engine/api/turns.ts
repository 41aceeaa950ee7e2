import { randomUUID } from "node:crypto";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { CancelledPrompt, Turn } from "../../chat/turn.ts";
import { hasEnded, PromptEdit } from "../../chat/turn.ts";
import { waitForTurn } from "../../events/wait-for-turn.ts";
import { checkReplacement } from "../../prompts/check.ts";
import { readChatRow } from "../../store/chats.ts";
import { announceTurn, changeTurn, endTurn } from "../../store/log.ts";
import { readPrompts, updatePrompt } from "../../store/prompts.ts";
import { holdOpenTurns, readNextTurn, swapPlaces } from "../../store/queue.ts";
import type { TurnChanges, TurnRow } from "../../store/turns.ts";
import { readTurnRow, readTurnRows } from "../../store/turns.ts";
import { planOfUnrunTurn } from "../worker/plan.ts";
import { setTrashed } from "./chats.ts";
import type { ApiDeps } from "./deps.ts";
import { findEarlier, storePrompt } from "./send.ts";

/** Stops a running turn or cancels a queued one, and gives it once it has ended. One that had ended stays as it is. */
export async function stopTurn(deps: ApiDeps, id: string): Promise<Turn> {
  const turn = await readTurnRow(deps.store.db, id);
  const { chatId } = turn;
  const stopHere = (): boolean => {
    const run = deps.workers.findRun(turn);
    run?.stop("user");
    return run !== undefined;
  };
  if (!stopHere() && !hasEnded(turn)) {
    if (turn.status === "queued") await cancelTurn(deps, turn);
    // Its worker may have taken it meanwhile.
    if (!stopHere()) await deps.coordinator.forward({ chatId }, { kind: "stop", turnId: id });
  }
  // The turns behind it may have waited for its edit.
  if (turn.editingUntil) deps.workers.wake(chatId);
  return waitForTurn(deps, id, limits.longPollSeconds);
}

/** Stops the turn that the chat is on, or else its background work. Turns queued behind it go on. */
export async function stopChat(deps: ApiDeps, chatId: string): Promise<Turn | null> {
  const { db } = deps.store;
  await readChatRow(db, chatId);
  const [running] = await readTurnRows(db, { status: "running", chatId });
  const turn = running ?? (await readNextTurn(db, chatId));
  if (turn) return stopTurn(deps, turn.id);
  const background = await deps.workers.backgroundOf(chatId);
  if (background?.tasks.length) await deps.workers.of(chatId).exclusive("tainted_abort", async () => {});
  return null;
}

/** Stops the chat and leaves it still: whatever waits is held until it is released. */
export async function holdChat(deps: ApiDeps, chatId: string): Promise<Turn | null> {
  await readChatRow(deps.store.db, chatId);
  // A full disk must not keep an agent from being stopped.
  await holdQueue(deps, chatId).catch((err) => deps.log.error({ err, chatId }, "could not hold the queue"));
  return stopChat(deps, chatId);
}

async function holdQueue({ store, workers }: ApiDeps, chatId: string): Promise<void> {
  await store.write(
    async (transaction) => {
      for (const row of await holdOpenTurns(transaction.db, chatId))
        if (row.status === "queued") await announceTurn(transaction, row);
    },
    { durable: true, chatId },
  );
  await workers.noteQueueChange(chatId);
}

/** Gives the prompts that no agent has seen. */
export async function cancelQueuedTurns(deps: ApiDeps, chatId: string): Promise<CancelledPrompt[]> {
  const cancelled: CancelledPrompt[] = [];
  const queued = await readTurnRows(deps.store.db, { status: "queued", chatId });
  for (const row of queued) {
    const turn = await cancelTurn(deps, row);
    if (!turn || turn.startedAt) continue;
    const { id: turnId, startedBy, prompts } = turn;
    cancelled.push(...prompts.map(({ text, files }) => ({ chatId, turnId, startedBy, text, files })));
  }
  if (queued.length > 0) await deps.workers.noteQueueChange(chatId);
  return cancelled;
}

/** Gives undefined if the turn has left the queue meanwhile. */
async function cancelTurn(deps: ApiDeps, turn: TurnRow): Promise<Turn | undefined> {
  const plan = await planOfUnrunTurn(deps, turn, deps.workers.find(turn.chatId)?.slot.agent);
  return deps.store.write(
    async (transaction) => {
      const row = await readTurnRow(transaction.db, turn.id);
      if (row.status !== "queued") return undefined;
      return endTurn(transaction, row, [], { ...plan, status: "stopped", error: null });
    },
    { chatId: turn.chatId },
  );
}

export async function editQueuedTurn(deps: ApiDeps, id: string, input: PromptEdit): Promise<Turn> {
  const edit = parse(PromptEdit, input);
  const { chatId, model } = await readTurnRow(deps.store.db, id);
  const text = await checkReplacement(deps, chatId, { ...edit, model });
  return changeQueuedTurn(deps, id, { editingUntil: null }, text);
}

/** The turn waits until the edit ends. Those behind it wait only for a while, since its editor may be gone. */
export async function beginEdit(deps: ApiDeps, id: string): Promise<Turn> {
  const editingUntil = new Date(Date.now() + limits.editHoldMs).toISOString();
  const turn = await changeQueuedTurn(deps, id, { editingUntil });
  deps.workers.wakeAfterEdit(turn.chatId);
  return turn;
}

export function abandonEdit(deps: ApiDeps, id: string): Promise<Turn> {
  return changeQueuedTurn(deps, id, { editingUntil: null });
}

export function releaseTurn(deps: ApiDeps, id: string): Promise<Turn> {
  return changeQueuedTurn(deps, id, { held: null, editingUntil: null });
}

async function changeQueuedTurn(deps: ApiDeps, id: string, changes: TurnChanges, text?: string): Promise<Turn> {
  const { chatId, editingUntil } = await readTurnRow(deps.store.db, id);
  const turn = await deps.store.write(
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
  // New words alone wake nothing: a short-lived command must not start a queue that a server left.
  if (!editingUntil && text !== undefined) return turn;
  await deps.workers.noteQueueChange(chatId);
  deps.workers.wake(chatId);
  return turn;
}

/** An ended turn is final, so a copy takes its place in the queue. Asking again gives the same copy. */
export async function restoreCancelledTurn(deps: ApiDeps, id: string): Promise<Turn> {
  const { chatId } = await readTurnRow(deps.store.db, id);
  const receipt = { idempotencyKey: `restore ${id}`, requestDigest: id };
  const turn = await deps.store.write(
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
      const copy = await storePrompt(deps, transaction, chatId, { ...prompt, id: randomUUID() }, delivery);
      await swapPlaces(db, cancelled, await readTurnRow(db, copy.id));
      return (await changeTurn(transaction, copy.id, { held, createdAt })) as Turn;
    },
    { durable: true, chatId },
  );
  await deps.workers.noteQueueChange(chatId);
  if (!turn.held) deps.workers.wake(chatId);
  return turn;
}

/** The chat is marked first, so that no send slips in while its turns are being stopped. */
export async function trashChat(deps: ApiDeps, id: string): Promise<void> {
  await setTrashed(deps, id, true);
  await cancelQueuedTurns(deps, id);
  await deps.workers.of(id).exclusive("session_shutdown", () => cancelQueuedTurns(deps, id));
}
