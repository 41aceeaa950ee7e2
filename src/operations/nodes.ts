import { hostname } from "node:os";
import { NodeChanges, type ServerNode } from "../chat/node.ts";
import { notFound, Problem, parse } from "../chat/problem.ts";
import type { Core } from "../engine/core.ts";
import { listNodes, updateMember } from "../store/cluster/nodes.ts";
import { now } from "../store/schema/tables.ts";
import { countOpenTurns } from "../store/turns.ts";

/** The servers that share the database. With SQLite there is one. */
export interface Nodes {
  list(): Promise<ServerNode[]>;
  /** `{ draining: true }` has it finish its running turns and take no more. */
  change(id: string, changes: NodeChanges): Promise<ServerNode>;
  /** Rejects with the cause if a load balancer should not send this server requests. */
  requireReady(): Promise<void>;
}

export function openNodes(core: Core, version: string): Nodes {
  const { cluster, store, workers } = core;
  const startedAt = now();

  async function list(): Promise<ServerNode[]> {
    if (cluster) return listNodes(store.db, cluster.nodeId);
    const state = workers.isDraining ? "draining" : "serving";
    const load = { chats: workers.all().length, runningTurns: (await countOpenTurns(store.db)).running };
    const { capacity } = core.pools.processes.seats;
    const self = { id: core.serverId, name: hostname(), version, current: true, startedAt, seenAt: now() };
    return [{ ...self, state, ...load, capacity }];
  }

  async function find(id: string): Promise<ServerNode> {
    const node = (await list()).find((each) => each.id === id);
    if (!node) throw notFound("server", id);
    return node;
  }

  return {
    list,
    async change(id, changes) {
      const { draining } = parse(NodeChanges, changes);
      const { name } = await find(id);
      if (!cluster) {
        const remedy = "Stop it with SIGTERM, which lets running turns finish.";
        throw new Problem("conflict", "With SQLite there is no other server to take its turns.", remedy);
      }
      if (!(await updateMember(store.db, id, { state: draining ? "draining" : "serving" })))
        throw new Problem("conflict", `The server ${name} is not running.`, "Start it.");
      cluster.announce("node", id);
      return find(id);
    },
    async requireReady() {
      workers.requireOpen();
      if (workers.isDraining) throw new Problem("unavailable", "This server is draining.", "Use another.");
      cluster?.requireMember();
      await store.db.selectFrom("format").select("version").execute();
    },
  };
}
