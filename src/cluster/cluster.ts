import { hostname } from "node:os";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import type { Cluster } from "../engine/cluster.ts";
import type { Core } from "../engine/core.ts";
import { readMembers } from "../store/cluster/nodes.ts";
import { now } from "../store/schema/tables.ts";
import { exchangeAsks } from "./asks.ts";
import { exchangeChanges } from "./changes.ts";
import { dispatchTurns } from "./dispatch.ts";
import { leasing } from "./leasing.ts";
import { locking } from "./locks.ts";
import { Membership } from "./membership.ts";
import { Placement } from "./placement.ts";
import { Signals } from "./signals.ts";

interface ClusterOptions {
  databaseUrl: string;
  dataFolder: string;
  version: string;
  leaseMs: number;
}

/** Makes this server one of those that share a PostgreSQL database, which does all the coordinating. */
export async function joinCluster(core: Core, options: ClusterOptions): Promise<Cluster> {
  const { databaseUrl, dataFolder, version, leaseMs } = options;
  const { store, log, serverId, pools, accounts } = core;
  const signals = new Signals(databaseUrl, leaseMs * limits.renewalShare, log);
  const membership = new Membership(core, signals, {
    ...{ serverId, machine: hostname(), dataFolder, name: hostname(), version, startedAt: now() },
    ...{ capacity: pools.processes.seats.capacity, lifeMs: leaseMs },
  });
  const placement = new Placement(core, membership);
  core.hooks.push(placement);
  dispatchTurns(core, membership, signals, placement);
  signals.listen(["unblocked", "gap"], () => accounts.lookAgain());

  const cluster: Cluster = {
    get nodeId() {
      return membership.id;
    },
    get isDraining() {
      return membership.state === "draining";
    },
    ...leasing(core, membership, signals),
    admits: (turn) => placement.admits(turn),
    hasRoomFor: ({ model }) => membership.state === "passing" || placement.roomFor(model) > 0,
    ask: exchangeAsks(core, membership, signals),
    exclusively: locking(core, membership, signals),
    signal: (signal, detail) => signals.send(signal, detail),
    announce: (signal, detail) => signals.tellAll(signal, detail),
    listen: (topics, listener) => signals.listen(topics, listener),
    chore: (work) => signals.chore(work),
    watch: exchangeChanges(core, membership, signals),
    requireSameToken: (issuer) =>
      store.write(async ({ db }) => {
        const other = (await readMembers(db)).find((node) => !node.isOverdue && (node.issuer ?? issuer) !== issuer);
        if (!other) return membership.change({ issuer }, db);
        const remedy = "Give every server the same THROUGHLINE_TOKEN. To change it, stop them all first.";
        throw new Problem("conflict", `The server ${other.name} on this database has another token.`, remedy);
      }),
    async serve(url) {
      if (url) await membership.change({ name: `${hostname()}:${new URL(url).port || 80}` });
      await membership.serve();
    },
    drain: () => membership.drainForGood(),
    requireMember: () => membership.lost.throwIfAborted(),
    // If it cannot say goodbye, its leases run out.
    leave: () =>
      membership
        .leave()
        .catch((err) => log.error({ err }, "could not tell the other servers that this one stops"))
        .then(() => signals.close()),
  };
  await membership.start().catch((error) => signals.close().then(() => Promise.reject(error)));
  return cluster;
}
