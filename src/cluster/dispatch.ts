import { limits } from "../chat/limits.ts";
import { nullIfNotFound } from "../chat/problem.ts";
import { hasEnded } from "../chat/turn.ts";
import { readChatsHeldBy } from "../store/cluster/nodes.ts";
import { claimOneOf, readWaitingTurns } from "../store/leases.ts";
import type { Store } from "../store/store.ts";
import { countQueuedTurns } from "../store/turns.ts";
import type { LocalChats } from "./coordinator.ts";
import type { Membership } from "./membership.ts";
import type { Placement } from "./placement.ts";
import type { Signals } from "./signals.ts";

/**
 * Makes this server take the queued turns that no other has taken, as far as it has room, and give up its chats when it
 * drains.
 */
export function dispatchTurns(
  store: Store,
  chats: LocalChats,
  membership: Membership,
  signals: Signals,
  placement: Placement,
): void {
  const sentTo = new Set<string>();
  let wasFull = false;
  const look = signals.coalesce(async () => {
    const { id: nodeId, state, lost } = membership;
    if (lost.aborted) return;
    if (state === "passing") return lookAfterOwnSends();
    if (state === "draining") for (const chatId of await readChatsHeldBy(store.db, nodeId)) chats.windDown(chatId);

    wasFull = false;
    const offers = new Map<string, string>();
    for (const turn of await readWaitingTurns(store.db, nodeId)) {
      // Its sender may have died between storing it and telling this server.
      if (turn.nodeId !== null && !chats.hasTurn(turn.chatId)) chats.wake(turn.chatId);
      if (turn.nodeId !== null || offers.size >= limits.claimedAtOnce) continue;
      if (chats.roomFor(turn.model) <= 0) wasFull = true;
      else if (await placement.admits(turn).catch(nullIfNotFound)) offers.set(turn.chatId, turn.model);
    }
    const hasMore = offers.size >= limits.claimedAtOnce;

    // The workers that are woken here take their seats a moment later.
    for (let seats = 0; ; ) {
      const fitting = [...offers].flatMap(([chatId, model]) => (chats.roomFor(model) > seats ? chatId : []));
      const chatId = fitting.length > 0 ? await claimOneOf(store.db, fitting, nodeId) : undefined;
      if (chatId === undefined) break;
      if (Number.isFinite(chats.roomFor(offers.get(chatId) ?? ""))) seats++;
      offers.delete(chatId);
      chats.wake(chatId);
    }
    wasFull ||= offers.size > 0;
    if (hasMore && offers.size === 0) look();
  });

  /** A command that works in process runs its own turn after all, if no server is left to. */
  async function lookAfterOwnSends(): Promise<void> {
    for (const chatId of sentTo) {
      if ((await countQueuedTurns(store.db, chatId)) > 0) chats.wake(chatId);
      else sentTo.delete(chatId);
    }
  }

  signals.listen(["round", "gap"], look);
  // A short-lived command does not listen: releasing a chat signals "queue", and it would take that chat again.
  signals.listen(["queue"], () => membership.state !== "passing" && look());
  store.subscribe(null, (event) => {
    if (event.type !== "turn") return;
    if (membership.state === "passing" && event.turn.status === "queued") sentTo.add(event.turn.chatId);
    if (wasFull && hasEnded(event.turn)) setImmediate(look);
  });
}
