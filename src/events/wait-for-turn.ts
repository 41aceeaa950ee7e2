import deferred from "p-defer";
import { limits } from "../chat/limits.ts";
import { hasEnded, type Turn } from "../chat/turn.ts";
import type { Coordinator } from "../cluster/coordinator.ts";
import type { Store } from "../store/store.ts";
import { readTurn, readTurnRow } from "../store/turns.ts";

/** Gives the turn once it has ended, or as it stands when the time is up or the signal aborts. */
export async function waitForTurn(
  { store, coordinator }: { store: Store; coordinator: Coordinator },
  id: string,
  seconds: number,
  signal?: AbortSignal,
): Promise<Turn> {
  const { chatId } = await readTurnRow(store.db, id);
  const { promise, resolve } = deferred<void>();
  const giveUp = (): void => resolve();
  const timer = setTimeout(giveUp, Math.min(seconds, limits.longPollSeconds) * 1000);
  const unsubscribe = store.subscribe(chatId, (event) => {
    if (event.type === "turn" && event.turn.id === id && hasEnded(event.turn)) resolve();
  });
  const unwatch = coordinator.watch(chatId, () =>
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
    unwatch();
    signal?.removeEventListener("abort", giveUp);
  }
}
