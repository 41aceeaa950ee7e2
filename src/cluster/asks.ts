import type { Cluster } from "../engine/cluster.ts";
import type { Core } from "../engine/core.ts";
import type { Worker } from "../engine/worker.ts";
import { type Ask, deleteAsk, insertAsks, isAskOpen, readAsksOf } from "../store/cluster/asks.ts";
import { isMember } from "../store/cluster/nodes.ts";
import type { Membership } from "./membership.ts";
import type { Signals } from "./signals.ts";

/** Does what the other servers ask of this one's chats, and gives the function that asks them. */
export function exchangeAsks({ store, workers }: Core, membership: Membership, signals: Signals): Cluster["ask"] {
  const underWay = new Set<string>();
  const look = signals.chore(async () => {
    const before = new Set(underWay);
    for (const { id, chatId, ask } of await readAsksOf(store.db, membership.id)) {
      if (before.has(id)) continue;
      underWay.add(id);
      // One that takes long, as a stop may, holds up no other.
      signals.unawaited(() => answer(id, chatId, ask).finally(() => underWay.delete(id)));
    }
  });
  signals.listen(["asks"], (nodeId) => nodeId === membership.id && look());
  signals.listen(["round", "gap"], look);

  async function answer(id: string, chatId: string, ask: Ask): Promise<void> {
    // A turn is not stopped for a server that has the chat by now, or is gone.
    const isStale =
      ask.kind === "hand_over" && (ask.nodeId === membership.id || !(await isMember(store.db, ask.nodeId)));
    if (!isStale) await carryOut(workers.of(chatId), ask);
    await deleteAsk(store.db, id);
    if (ask.kind === "settings") signals.send("asks");
  }

  return async (to, ask) => {
    const scope = "chatId" in to ? { chatId: to.chatId } : {};
    const asks = await store.write(({ db }) => insertAsks(db, membership.id, to, ask), scope);
    for (const { nodeId } of asks) signals.send("asks", nodeId ?? "");
    if (ask.kind !== "settings") return;
    // By then the holder has either done it or ended its agents.
    const latest = Date.now() + membership.lifeMs;
    for (const { id } of asks)
      await signals.until(["asks"], async () => Date.now() > latest || !(await isAskOpen(store.db, id)) || undefined);
  };
}

async function carryOut(worker: Worker, ask: Ask): Promise<void> {
  worker.wake();
  if (ask.kind === "stop") worker.stopTurn(ask.turnId);
  if (ask.kind === "steer") await worker.run?.steerWithStoredPrompts();
  if (ask.kind === "settings") await worker.applySettings();
  if (ask.kind === "hand_over") await worker.handOver(ask.cause, ask.nodeId);
}
