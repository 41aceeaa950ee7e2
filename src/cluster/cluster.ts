import { hostname } from "node:os";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { listNodes, readMembers, updateMember } from "../store/cluster/nodes.ts";
import { readSavedWork } from "../store/leases.ts";
import { now } from "../store/schema/tables.ts";
import { exchangeChanges } from "./changes.ts";
import type { Coordinator, LocalChats, NodeDeps } from "./coordinator.ts";
import { dispatchTurns } from "./dispatch.ts";
import { leasing } from "./leasing.ts";
import { locking } from "./locks.ts";
import { Membership } from "./membership.ts";
import { Placement } from "./placement.ts";
import { exchangeRequests } from "./requests.ts";
import { Signals } from "./signals.ts";

interface ClusterDeps extends NodeDeps {
  databaseUrl: string;
  dataFolder: string;
  leaseMs: number;
}

/** Makes this server one of those that share a PostgreSQL database, which does all the coordinating. */
export function clusterNode(deps: ClusterDeps, chats: LocalChats): Coordinator {
  const { store, log, serverId, databaseUrl, dataFolder, version, leaseMs } = deps;
  const signals = new Signals(databaseUrl, leaseMs * limits.renewalShare, log);
  const membership = new Membership(deps, chats, signals, {
    serverId,
    machine: hostname(),
    dataFolder,
    name: hostname(),
    version,
    startedAt: now(),
    capacity: chats.load().capacity,
    lifeMs: leaseMs,
  });
  const placement = new Placement(store, membership);
  dispatchTurns(store, chats, membership, signals, placement);

  return {
    isShared: true,
    get nodeId() {
      return membership.id;
    },
    get isDraining() {
      return membership.state === "draining";
    },
    start: () => membership.start().catch((error) => signals.close().then(() => Promise.reject(error))),
    async serve(url) {
      if (url) await membership.change({ name: `${hostname()}:${new URL(url).port || 80}` });
      await membership.serve();
    },
    resumeQueues: () => membership.serve(),
    drain: () => membership.drainForGood(),
    // If it cannot say goodbye, its leases run out.
    leave: () =>
      membership
        .leave()
        .catch((err) => log.error({ err }, "could not tell the other servers that this one stops"))
        .then(() => signals.close()),
    ...leasing(store, membership, signals),
    admits: (turn) => placement.admits(turn),
    hasRoomFor: ({ model }) => membership.state === "passing" || chats.roomFor(model) > 0,
    requireVisible: (context, turnId) => placement.requireVisible(context, turnId),
    forward: exchangeRequests(store, chats, membership, signals),
    readSavedWork: (chatId, known) => readSavedWork(store.db, chatId, known),
    withLock: locking(store, membership, signals),
    signal: (signal, detail) => signals.send(signal, detail),
    listen: (topics, listener) => signals.listen(topics, listener),
    coalesce: (work) => signals.coalesce(work),
    watch: exchangeChanges(store, membership, signals),
    listNodes: () => listNodes(store.db, membership.id),
    async setDraining({ id, name }, isDraining) {
      if (!(await updateMember(store.db, id, { state: isDraining ? "draining" : "serving" })))
        throw new Problem("conflict", `The server ${name} is not running.`, "Start it.");
      signals.notifyAll("node", id);
    },
    requireSameToken: (issuer) =>
      store.write(
        async ({ db }) => {
          const other = (await readMembers(db)).find((node) => !node.isOverdue && (node.issuer ?? issuer) !== issuer);
          if (!other) return membership.change({ issuer }, db);
          const remedy = "Give every server the same THROUGHLINE_TOKEN. To change it, stop them all first.";
          throw new Problem("conflict", `The server ${other.name} on this database has another token.`, remedy);
        },
        { installation: true },
      ),
    requireMember: () => membership.lost.throwIfAborted(),
  };
}
