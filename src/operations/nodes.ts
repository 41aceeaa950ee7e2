import { NodeChanges, type ServerNode } from "../chat/node.ts";
import { notFound, Problem, parse } from "../chat/problem.ts";
import type { Coordinator } from "../cluster/coordinator.ts";
import type { ChatControl, EngineLifecycle } from "../engine/index.ts";
import type { Store } from "../store/store.ts";

/** The servers that share the database. With SQLite there is one. */
export interface Nodes {
  list(): Promise<ServerNode[]>;
  /** `{ draining: true }` has it finish its running turns and take no more. */
  change(id: string, changes: NodeChanges): Promise<ServerNode>;
  /** Rejects with the cause if a load balancer should not send this server requests. */
  requireReady(): Promise<void>;
}

interface NodesDeps {
  store: Store;
  coordinator: Coordinator;
  control: Pick<ChatControl, "requireOpen">;
  lifecycle: Pick<EngineLifecycle, "isDraining">;
}

export function openNodes({ store, coordinator, control, lifecycle }: NodesDeps): Nodes {
  async function find(id: string): Promise<ServerNode> {
    const node = (await coordinator.listNodes()).find((each) => each.id === id);
    if (!node) throw notFound("server", id);
    return node;
  }

  return {
    list: () => coordinator.listNodes(),
    async change(id, changes) {
      const { draining } = parse(NodeChanges, changes);
      await coordinator.setDraining(await find(id), draining);
      return find(id);
    },
    async requireReady() {
      control.requireOpen();
      if (lifecycle.isDraining) throw new Problem("unavailable", "This server is draining.", "Use another.");
      coordinator.requireMember();
      await store.db.selectFrom("format").select("version").execute();
    },
  };
}
