import { nullIfNotFound, Problem } from "../chat/problem.ts";
import { isMember } from "../store/cluster/nodes.ts";
import {
  deleteRequest,
  deleteRequestsAbout,
  insertRequests,
  isRequestOpen,
  type NodeRequest,
} from "../store/cluster/requests.ts";
import { type Lease, lockHolder, passLease, takeLease, takenOver } from "../store/leases.ts";
import { interruptRunningTurns } from "../store/log.ts";
import type { Store } from "../store/store.ts";
import { countQueuedTurns } from "../store/turns.ts";
import type { Coordinator } from "./coordinator.ts";
import type { Membership } from "./membership.ts";
import type { Signals } from "./signals.ts";

type Leasing = Pick<Coordinator, "takeLease" | "seizeLease" | "release">;

/** Passes chats between servers. */
export function leasing(store: Store, membership: Membership, signals: Signals): Leasing {
  /** Takes the chat if it is free, or else stores a request for its holder, unless `openRequest` still waits for that. */
  async function takeOrRequest(
    chatId: string,
    request: NodeRequest,
    openRequest?: string,
  ): Promise<{ lease?: Lease; requestId?: string }> {
    const { id: nodeId, lost } = membership;
    lost.throwIfAborted();
    const result = await store.write(
      async (transaction) => {
        const { db } = transaction;
        const holder = await lockHolder(db, chatId);
        if (holder !== null && holder !== nodeId) {
          if (openRequest && (await isRequestOpen(db, openRequest))) return { requestId: openRequest };
          return { requestId: (await insertRequests(db, nodeId, { chatId }, request))[0]?.id, holder };
        }
        if (!(await isMember(db, nodeId))) throw takenOver();
        if (holder === null) await deleteRequestsAbout(db, chatId);
        else if (openRequest) await deleteRequest(db, openRequest);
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
      return (await takeOrRequest(chatId, { kind: "queue" }).catch(nullIfNotFound))?.lease ?? null;
    },

    async seizeLease(chatId, cause) {
      let requestId: string | undefined;
      const giveUpAt = Date.now() + 2 * membership.lifeMs;
      try {
        return await signals.until(["asks", "gap"], async () => {
          const result = await takeOrRequest(chatId, { kind: "hand_over", cause, nodeId: membership.id }, requestId);
          requestId = result.requestId;
          if (result.lease || Date.now() < giveUpAt) return result.lease;
          throw new Problem("unavailable", "The server that holds this chat does not let go of it.", "Try again.");
        });
      } finally {
        if (requestId) await deleteRequest(store.db, requestId);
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
      else if (hasQueue) signals.notifyAll("queue");
    },
  };
}
