import { isMember } from "../store/cluster/nodes.ts";
import {
  deleteRequest,
  insertRequests,
  isRequestOpen,
  type NodeRequest,
  readRequestsTo,
} from "../store/cluster/requests.ts";
import type { Store, WriteScope } from "../store/store.ts";
import type { Coordinator, LocalChats } from "./coordinator.ts";
import type { Membership } from "./membership.ts";
import type { Signals } from "./signals.ts";

/** Does what the other servers request of this one's chats, and gives the function that forwards requests to them. */
export function exchangeRequests(
  store: Store,
  chats: LocalChats,
  membership: Membership,
  signals: Signals,
): Coordinator["forward"] {
  const underWay = new Set<string>();
  const look = signals.coalesce(async () => {
    const before = new Set(underWay);
    for (const { id, chatId, request } of await readRequestsTo(store.db, membership.id)) {
      if (before.has(id)) continue;
      underWay.add(id);
      // One that takes long, as a stop may, holds up no other.
      signals.unawaited(() => answer(id, chatId, request).finally(() => underWay.delete(id)));
    }
  });
  signals.listen(["asks"], (nodeId) => nodeId === membership.id && look());
  signals.listen(["round", "gap"], look);

  async function answer(id: string, chatId: string, request: NodeRequest): Promise<void> {
    // A turn is not stopped for a server that has the chat by now, or is gone.
    const isStale =
      request.kind === "hand_over" && (request.nodeId === membership.id || !(await isMember(store.db, request.nodeId)));
    if (!isStale) await chats.handle(chatId, request);
    await deleteRequest(store.db, id);
    if (request.kind === "settings") signals.send("asks");
  }

  return async (to, request) => {
    const scope: WriteScope = "chatId" in to ? to : { installation: true };
    const requests = await store.write(({ db }) => insertRequests(db, membership.id, to, request), scope);
    for (const { nodeId } of requests) signals.send("asks", nodeId ?? "");
    if (request.kind !== "settings") return;
    // By then the holder has either done it or ended its agents.
    const latest = Date.now() + membership.lifeMs;
    for (const { id } of requests)
      await signals.until(
        ["asks"],
        async () => Date.now() > latest || !(await isRequestOpen(store.db, id)) || undefined,
      );
  };
}
