import { deferred } from "../chat/deferred.ts";
import { limits } from "../chat/limits.ts";
import { Problem, parse } from "../chat/problem.ts";
import { hasEnded, PromptEdit, type Turn } from "../chat/turn.ts";
import { readChatRow } from "../store/chats.ts";
import { readPrompts, updatePrompt } from "../store/prompts.ts";
import { readTurn, readTurnRow, readTurnRows, type TurnRow } from "../store/turns.ts";
import type { Core } from "./core.ts";
import { announceTurn, endTurn } from "./log.ts";
import { checkReplacement } from "./prompt-check.ts";
import { planOfUnrunTurn } from "./situation.ts";

/** Gives the turn once it has ended, or as it stands when the time is up or the signal aborts. */
export async function waitForTurn(core: Core, id: string, seconds: number, signal?: AbortSignal): Promise<Turn> {
  const { store, cluster } = core;
  const { chatId } = await readTurnRow(store.db, id);
  const { promise, resolve } = deferred();
  const giveUp = (): void => resolve();
  const timer = setTimeout(giveUp, Math.min(seconds, limits.longPollSeconds) * 1000);
  const unsubscribe = store.subscribe(chatId, (event) => {
    if (event.type === "turn" && event.turn.id === id && hasEnded(event.turn)) resolve();
  });
  const unwatch = cluster?.watch(chatId, () =>
    readTurnRow(store.db, id).then((row) => hasEnded(row) && resolve(), giveUp),
  );
  signal?.addEventListener("abort", giveUp);
  try {
    const turn = await readTurn(store.db, id);
    if (hasEnded(turn) || seconds === 0 || signal?.aborted) return turn;
    await promise;
    return await readTurn(store.db, id);
  } finally {
    clearTimeout(timer);
    unsubscribe();
    unwatch?.();
    signal?.removeEventListener("abort", giveUp);
  }
}

/** Stops a running turn or cancels a queued one, and gives it once it has ended. One that had ended stays as it is. */
export async function stopTurn(core: Core, id: string): Promise<Turn> {
  const turn = await readTurnRow(core.store.db, id);
  const { chatId } = turn;
  const stopHere = (): boolean => core.workers.find(chatId)?.stopTurn(id) ?? false;
  if (!stopHere() && !hasEnded(turn)) {
    if (turn.status === "queued") await cancelTurn(core, turn);
    // Its worker may have taken it meanwhile.
    if (!stopHere()) await core.cluster?.ask({ chatId }, { kind: "stop", turnId: id });
  }
  return waitForTurn(core, id, limits.longPollSeconds);
}

/** Stops the turn that the chat is on, or else its background work. Turns queued behind it go on. */
export async function stopChat(core: Core, chatId: string): Promise<Turn | null> {
  const { db } = core.store;
  await readChatRow(db, chatId);
  const [running] = await readTurnRows(db, { status: "running", chatId });
  const [turn] = running ? [running] : await readTurnRows(db, { status: "queued", chatId, limit: 1 });
  if (turn) return stopTurn(core, turn.id);
  const background = await core.workers.backgroundOf(chatId);
  if (background?.tasks.length) await core.workers.of(chatId).hold("tainted_abort", async () => {});
  return null;
}

export async function cancelQueuedTurns(core: Core, chatId: string): Promise<void> {
  for (const turn of await readTurnRows(core.store.db, { status: "queued", chatId })) await cancelTurn(core, turn);
}

async function cancelTurn(core: Core, turn: TurnRow): Promise<void> {
  const agent = core.workers.find(turn.chatId)?.slot.agent ?? null;
  const plan = turn.attempts === 0 ? await planOfUnrunTurn(core, turn, agent) : {};
  await core.store.write(
    async (transaction) => {
      const row = await readTurnRow(transaction.db, turn.id);
      if (row.status === "queued") await endTurn(transaction, row, [], { ...plan, status: "stopped", error: null });
    },
    { chatId: turn.chatId },
  );
}

export async function editQueuedTurn(core: Core, id: string, input: PromptEdit): Promise<Turn> {
  const { store } = core;
  const edit = parse(PromptEdit, input);
  const { chatId, model } = await readTurnRow(store.db, id);
  const text = await checkReplacement(core, chatId, { ...edit, model });
  return store.write(
    async (transaction) => {
      const turn = await readTurnRow(transaction.db, id);
      const [prompt] = await readPrompts(transaction.db, id);
      if (turn.status !== "queued" || turn.startedAt || !prompt) {
        throw new Problem("conflict", "This turn has left the queue.", "Retry it with the new text instead.");
      }
      await updatePrompt(transaction.db, { ...prompt, text });
      return announceTurn(transaction, turn);
    },
    { durable: true },
  );
}
