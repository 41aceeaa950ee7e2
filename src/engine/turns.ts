import deferred from "p-defer";
import { limits } from "../chat/limits.ts";
import { type CancelledPrompt, hasEnded, type Turn } from "../chat/turn.ts";
import { readChatRow } from "../store/chats.ts";
import { holdOpenTurns, readNextTurn } from "../store/queue.ts";
import { readTurn, readTurnRow, readTurnRows, type TurnRow } from "../store/turns.ts";
import type { Core } from "./core.ts";
import { announceTurn, endTurn } from "./log.ts";
import { planOfUnrunTurn } from "./situation.ts";

/** Gives the turn once it has ended, or as it stands when the time is up or the signal aborts. */
export async function waitForTurn(core: Core, id: string, seconds: number, signal?: AbortSignal): Promise<Turn> {
  const { store, cluster } = core;
  const { chatId } = await readTurnRow(store.db, id);
  const { promise, resolve } = deferred<void>();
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
  // The turns behind it may have waited for its edit.
  if (turn.editingUntil) core.workers.wake(chatId);
  return waitForTurn(core, id, limits.longPollSeconds);
}

/** Stops the turn that the chat is on, or else its background work. Turns queued behind it go on. */
export async function stopChat(core: Core, chatId: string): Promise<Turn | null> {
  const { db } = core.store;
  await readChatRow(db, chatId);
  const [running] = await readTurnRows(db, { status: "running", chatId });
  const turn = running ?? (await readNextTurn(db, chatId));
  if (turn) return stopTurn(core, turn.id);
  const background = await core.workers.backgroundOf(chatId);
  if (background?.tasks.length) await core.workers.of(chatId).hold("tainted_abort", async () => {});
  return null;
}

/** Stops the chat and leaves it still: whatever waits is held until it is released. */
export async function holdChat(core: Core, chatId: string): Promise<Turn | null> {
  await readChatRow(core.store.db, chatId);
  // A full disk must not keep an agent from being stopped.
  await holdQueue(core, chatId).catch((err) => core.log.error({ err, chatId }, "could not hold the queue"));
  return stopChat(core, chatId);
}

function holdQueue({ store }: Core, chatId: string): Promise<void> {
  return store.write(
    async (transaction) => {
      for (const row of await holdOpenTurns(transaction.db, chatId))
        if (row.status === "queued") await announceTurn(transaction, row);
    },
    { durable: true, chatId },
  );
}

/** Gives the prompts that no agent has seen. */
export async function cancelQueuedTurns(core: Core, chatId: string): Promise<CancelledPrompt[]> {
  const cancelled: CancelledPrompt[] = [];
  for (const row of await readTurnRows(core.store.db, { status: "queued", chatId })) {
    const turn = await cancelTurn(core, row);
    if (!turn || turn.startedAt) continue;
    const { id: turnId, startedBy, prompts } = turn;
    cancelled.push(...prompts.map(({ text, files }) => ({ chatId, turnId, startedBy, text, files })));
  }
  return cancelled;
}

/** Gives undefined if the turn has left the queue meanwhile. */
async function cancelTurn(core: Core, turn: TurnRow): Promise<Turn | undefined> {
  const agent = core.workers.find(turn.chatId)?.slot.agent ?? null;
  const plan = turn.attempts === 0 ? await planOfUnrunTurn(core, turn, agent) : {};
  return core.store.write(
    async (transaction) => {
      const row = await readTurnRow(transaction.db, turn.id);
      if (row.status !== "queued") return undefined;
      return endTurn(transaction, row, [], { ...plan, status: "stopped", error: null });
    },
    { chatId: turn.chatId },
  );
}
