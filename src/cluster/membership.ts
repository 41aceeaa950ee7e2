import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { CompiledQuery } from "kysely";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import type { TurnError } from "../chat/turn.ts";
import { unlock } from "../store/cluster/locks.ts";
import {
  deleteFormerNodes,
  deleteNode,
  endNode,
  insertNode,
  isServing,
  markOverdueLost,
  type NewNode,
  type NodeRow,
  readMembers,
  renewal,
  updateMember,
} from "../store/cluster/nodes.ts";
import { freeLeasesOf, readUnheldRunning } from "../store/leases.ts";
import { interruption, interruptRunningTurns, lossOfServer } from "../store/log.ts";
import { currentFormat } from "../store/migrate.ts";
import { endStalledWriters } from "../store/postgres/writes.ts";
import type { Transaction } from "../store/transaction.ts";
import type { LocalChats, NodeDeps } from "./coordinator.ts";
import type { Signals } from "./signals.ts";

export type Identity = Omit<NewNode, "id" | "state" | "issuer">;

/**
 * This server's membership of the cluster. One renewal keeps all its leases. When renewals fail it gives its chats up
 * by itself, before the others may take them, and then joins again as a new node.
 */
export class Membership {
  private row: NewNode;
  private ended = new AbortController();
  private deadline: NodeJS.Timeout | undefined;
  private rounds: NodeJS.Timeout | undefined;
  private isLeaving = false;
  private hasLeft = false;
  private readonly renewSoon: () => void;

  constructor(
    private readonly deps: NodeDeps,
    private readonly chats: LocalChats,
    private readonly signals: Signals,
    identity: Identity,
  ) {
    this.row = { ...identity, id: "", state: "passing", issuer: null };
    this.renewSoon = signals.coalesce(() => this.renew());
    const clearSoon = signals.coalesce(() => this.clearAfterLostNodes());
    const lookSoon = signals.coalesce(async () => {
      const { db } = deps.store;
      const members = this.lost.aborted ? [] : await readMembers(db);
      // A short-lived command sends no notifications, so it leaves this to a server if there is one.
      const isForOthers = this.state === "passing" && members.some(isServing);
      if (isForOthers || !members.some((node) => node.isOverdue)) return;
      // The clearing runs separately, because it waits for the very locks that a frozen server may hold.
      clearSoon();
      await endStalledWriters(db);
    });
    signals.listen(["round"], lookSoon);
    signals.listen(["node"], (id) => id === this.id && this.renewSoon());
  }

  get id(): string {
    return this.row.id;
  }

  get state(): NodeRow["state"] {
    return this.row.state;
  }

  get lifeMs(): number {
    return this.row.lifeMs;
  }

  /** Aborts when the leases of the present id can no longer be counted on. */
  get lost(): AbortSignal {
    return this.ended.signal;
  }

  async start(): Promise<void> {
    // Listens first, so that it misses nothing that is meant for a member.
    await this.signals.connection.query(CompiledQuery.raw("select 1"));
    const marks = ["serverId", "machine", "dataFolder"] as const;
    await this.join((node) => marks.every((mark) => node[mark] === this.row[mark]));
    this.rounds = setInterval(() => {
      this.renewSoon();
      this.signals.notifyLocal("round");
    }, this.row.lifeMs / limits.roundsPerLease).unref();
  }

  /** The changes also apply to the node's next id. */
  async change(changes: Partial<Pick<NodeRow, "state" | "name" | "issuer">>, db = this.deps.store.db): Promise<void> {
    this.row = { ...this.row, ...changes };
    await updateMember(db, this.id, changes);
    this.signals.notifyLocal("queue");
  }

  async serve(): Promise<void> {
    if (this.state !== "passing") return;
    await this.change({ state: "serving" });
    await deleteFormerNodes(this.deps.store.db, this.row.serverId);
  }

  /** Drains for a shutdown, which no other server can call off. */
  async drainForGood(): Promise<void> {
    this.isLeaving = true;
    // Without the database it drains all the same, and the next renewal reports it.
    if (this.state === "serving") await this.change({ state: "draining" }).catch(() => {});
  }

  async leave(): Promise<void> {
    this.hasLeft = true;
    clearInterval(this.rounds);
    clearTimeout(this.deadline);
    const { id, state } = this.row;
    await this.deps.store.write(
      async (transaction) => {
        await endNode(transaction.db, id, "stopped");
        await clearAfter(transaction, id, interruption);
        if (state === "passing") await deleteNode(transaction.db, id);
      },
      { installation: true },
    );
    this.signals.send("gap");
  }

  /** `isOwn` picks the nodes that this server was before, whose leases nobody need wait out. */
  private async join(isOwn: (node: NodeRow) => boolean): Promise<void> {
    const [askedAt, id, isFirst] = [performance.now(), randomUUID(), this.id === ""];
    await this.deps.store.write(
      async (transaction) => {
        const { db } = transaction;
        for (const own of (await readMembers(db)).filter(isOwn)) {
          await endNode(db, own.id, "lost");
          await clearAfter(transaction, own.id, isFirst ? interruption : lossOfServer(own.name));
          if (own.state === "passing") await deleteNode(db, own.id);
        }
        for (const chatId of await readUnheldRunning(db)) await interruptRunningTurns(transaction, chatId);
        await insertNode(db, { ...this.row, id });
        if (this.state !== "passing") await deleteFormerNodes(db, this.row.serverId);
      },
      { installation: true },
    );
    this.row = { ...this.row, id };
    this.ended = new AbortController();
    setMaxListeners(0, this.lost);
    this.countFrom(askedAt);
    this.signals.notifyAll("gap");
  }

  private async renew(): Promise<void> {
    if (this.hasLeft) return;
    const { id, state: before } = this.row;
    if (this.lost.aborted) {
      await this.join((node) => node.id === id);
      return this.deps.log.info({ nodeId: this.id }, "joined the other servers again");
    }
    const askedAt = performance.now();
    const rows = await this.signals.connection.query(renewal(this.deps.store.db, id).compile()).catch(() => null);
    if (!rows || this.lost.aborted || this.hasLeft) return;
    const [renewed] = rows;
    if (!renewed) return this.giveUp();
    this.countFrom(askedAt);
    // Another server may have asked it to drain, or to serve again, or may have upgraded the database.
    if (this.state !== before) return;
    const mustDrain = this.isLeaving || (renewed.format ?? 0) > currentFormat;
    if (mustDrain && renewed.state === "serving") return this.change({ state: "draining" });
    if (renewed.state === before || before === "passing" || renewed.state === "passing") return;
    this.row = { ...this.row, state: renewed.state };
    this.signals.notifyLocal("queue");
  }

  /** The database counts from when it got the renewal, which is later, so this server always gives up first. */
  private countFrom(askedAt: number): void {
    clearTimeout(this.deadline);
    const left = this.row.lifeMs * limits.trustedLeaseShare - (performance.now() - askedAt);
    this.deadline = setTimeout(() => this.giveUp(), left).unref();
  }

  private giveUp(): void {
    if (this.lost.aborted) return;
    this.deps.log.error({ nodeId: this.id }, "could not renew the leases, and so ends its agents");
    this.ended.abort(
      new Problem("unavailable", "The server has lost touch with its database.", "Try again in a moment."),
    );
    this.chats.abandonAll();
    this.renewSoon();
  }

  private async clearAfterLostNodes(): Promise<void> {
    const { store, log } = this.deps;
    const lost = await store.write(
      async (transaction) => {
        const nodes = await markOverdueLost(transaction.db);
        for (const { id, name } of nodes) await clearAfter(transaction, id, lossOfServer(name));
        return nodes;
      },
      { installation: true },
    );
    for (const { id, name } of lost) log.info({ nodeId: id, name }, "a server is lost, and its chats are free");
    if (lost.length > 0) this.signals.notifyAll("gap");
  }
}

async function clearAfter(transaction: Transaction, nodeId: string, error: TurnError): Promise<void> {
  for (const chatId of await freeLeasesOf(transaction.db, nodeId))
    await interruptRunningTurns(transaction, chatId, error);
  await unlock(transaction.db, nodeId);
}
