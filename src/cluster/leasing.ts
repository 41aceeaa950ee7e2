import { nullIfNotFound, Problem } from "../chat/problem.ts";
import type { Cluster } from "../engine/cluster.ts";
import type { Core } from "../engine/core.ts";
import { interruptRunningTurns } from "../engine/recover.ts";
import { type Ask, deleteAsk, deleteAsksAbout, insertAsks, isAskOpen } from "../store/cluster/asks.ts";
import { isMember } from "../store/cluster/nodes.ts";
import { type Lease, lockHolder, passLease, takeLease, takenOver } from "../store/leases.ts";
import { countQueuedTurns } from "../store/turns.ts";
import type { Membership } from "./membership.ts";
import type { Signals } from "./signals.ts";

type Leasing = Pick<Cluster, "takeLease" | "seizeLease" | "release">;

/** How chats pass between servers. */
export function leasing({ store }: Core, membership: Membership, signals: Signals): Leasing {
  /** Takes the chat if it is free, or else stores an ask for its holder, unless `openAsk` still waits for that. */
  async function takeOrAsk(chatId: string, ask: Ask, openAsk?: string): Promise<{ lease?: Lease; askId?: string }> {
    const { id: nodeId, lost } = membership;
    lost.throwIfAborted();
    const result = await store.write(
      async (transaction) => {
        const { db } = transaction;
        const holder = await lockHolder(db, chatId);
        if (holder !== null && holder !== nodeId) {
          if (openAsk && (await isAskOpen(db, openAsk))) return { askId: openAsk };
          return { askId: (await insertAsks(db, nodeId, { chatId }, ask))[0]?.id, holder };
        }
        if (!(await isMember(db, nodeId))) throw takenOver();
        if (holder === null) await deleteAsksAbout(db, chatId);
        else if (openAsk) await deleteAsk(db, openAsk);
        await interruptRunningTurns(transaction, chatId);
        return { lease: { ...(await takeLease(db, chatId, nodeId)), lost } };
      },
      { chatId },
    );
    if (result.holder) signals.send("asks", result.holder);
    return result;
  }

  return {
    async takeLease(chatId) {
      return (await takeOrAsk(chatId, { kind: "queue" }).catch(nullIfNotFound))?.lease ?? null;
    },

    async seizeLease(chatId, cause) {
      let askId: string | undefined;
      const giveUpAt = Date.now() + 2 * membership.lifeMs;
      try {
        return await signals.until(["asks", "gap"], async () => {
          const result = await takeOrAsk(chatId, { kind: "hand_over", cause, nodeId: membership.id }, askId);
          askId = result.askId;
          if (result.lease || Date.now() < giveUpAt) return result.lease;
          throw new Problem("unavailable", "The server that holds this chat does not let go of it.", "Try again.");
        });
      } finally {
        if (askId) await deleteAsk(store.db, askId);
      }
    },

    async release(lease, toNode) {
      if (lease.lost?.aborted) return;
      const { chatId } = lease;
      const hasQueue = await store.write(
        async ({ db }) => {
          await passLease(db, lease, toNode && (await isMember(db, toNode)) ? toNode : null);
          return (await countQueuedTurns(db, chatId)) > 0;
        },
        { chatId, retryTransient: true },
      );
      if (toNode) signals.send("asks", toNode);
      else if (hasQueue) signals.tellAll("queue");
    },
  };
}
