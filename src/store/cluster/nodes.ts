import { type Compilable, sql } from "kysely";
import { limits } from "../../chat/limits.ts";
import type { ServerNode } from "../../chat/node.ts";
import type { Database, Tables } from "../schema/tables.ts";

// Only PostgreSQL runs these. Every time is the database's, so the servers' clocks need not agree.

export type NodeRow = Tables["nodes"];
type State = NodeRow["state"];

export const memberStates: State[] = ["passing", "serving", "draining"];
const clock = sql<number>`(extract(epoch from clock_timestamp()) * 1000)::float8`;
const isOverdue = sql<boolean>`"seenAt" + "lifeMs" < ${clock}`;

export type NewNode = Omit<NodeRow, "seenAt" | "awaitedUntil">;

export async function insertNode(db: Database, node: NewNode): Promise<void> {
  await db
    .insertInto("nodes")
    .values({ ...node, seenAt: clock })
    .execute();
}

/** Drops the rows of a server's earlier runs, and of servers that are long gone. Until it serves, turns wait on those. */
export async function deleteFormerNodes(db: Database, serverId: string): Promise<void> {
  const longAgo = sql<number>`${clock} - ${limits.goneNodeListedMs}::float8`;
  await db
    .deleteFrom("nodes")
    .where("state", "not in", memberStates)
    .where((row) => row.or([row("serverId", "=", serverId), row("seenAt", "<", longAgo)]))
    .execute();
}

/** Renews all of a node's leases at once. It gives no row if the node was given up. */
export function renewal(db: Database, id: string): Compilable<{ state: State; format: number | null }> {
  return db
    .updateTable("nodes")
    .set({ seenAt: clock })
    .where("id", "=", id)
    .where("state", "in", memberStates)
    .returning((row) => ["state", row.selectFrom("format").select("version").as("format")]);
}

/** Returns false if it is no longer a member. */
export async function updateMember(db: Database, id: string, changes: Partial<NodeRow>): Promise<boolean> {
  const query = db.updateTable("nodes").set(changes).where("id", "=", id).where("state", "in", memberStates);
  return (await query.executeTakeFirstOrThrow()).numUpdatedRows > 0n;
}

/** A lost server may only have been cut off, and is awaited for one more lease. */
const endings = {
  lost: { state: "lost", awaitedUntil: sql<number>`${clock} + "lifeMs"` },
  stopped: { state: "stopped", awaitedUntil: sql<number>`${clock} + ${limits.upgradeMs}::float8` },
} as const;

export async function endNode(db: Database, id: string, how: keyof typeof endings): Promise<void> {
  await db.updateTable("nodes").set(endings[how]).where("id", "=", id).where("state", "in", memberStates).execute();
}

export async function deleteNode(db: Database, id: string): Promise<void> {
  await db.deleteFrom("nodes").where("id", "=", id).execute();
}

export function readMembers(db: Database): Promise<(NodeRow & { isOverdue: boolean })[]> {
  return db
    .selectFrom("nodes")
    .selectAll()
    .select(isOverdue.as("isOverdue"))
    .where("state", "in", memberStates)
    .execute();
}

export function isServing({ state, isOverdue }: { state: State; isOverdue: boolean }): boolean {
  return state === "serving" && !isOverdue;
}

export async function isMember(db: Database, id: string): Promise<boolean> {
  const query = db.selectFrom("nodes").select("id").where("id", "=", id).where("state", "in", memberStates);
  return (await query.executeTakeFirst()) !== undefined;
}

/** Tests the time again under the row's lock, so a renewal that comes at the last moment still counts. */
export function markOverdueLost(db: Database): Promise<NodeRow[]> {
  return db
    .updateTable("nodes")
    .set(endings.lost)
    .where("state", "in", memberStates)
    .where(isOverdue)
    .returningAll()
    .execute();
}

/** Returns the servers that may yet take a turn: those that are up or went just now, and have not declined it. */
export function readUndecided(db: Database, turnId: string): Promise<Pick<NodeRow, "id" | "name" | "state">[]> {
  return db
    .selectFrom("nodes")
    .select(["id", "name", "state"])
    .where((row) => row.or([row("state", "in", ["serving", "draining"]), row("awaitedUntil", ">", clock)]))
    .where("id", "not in", db.selectFrom("declines").select("nodeId").where("turnId", "=", turnId))
    .orderBy("name")
    .execute();
}

/** Also drops the node's declines of turns that have left the queue. */
export async function insertDecline(db: Database, turnId: string, nodeId: string): Promise<void> {
  const queued = db.selectFrom("turns").select("id").where("status", "=", "queued");
  await db.deleteFrom("declines").where("nodeId", "=", nodeId).where("turnId", "not in", queued).execute();
  await db
    .insertInto("declines")
    .values({ turnId, nodeId })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

export async function readChatsHeldBy(db: Database, nodeId: string): Promise<string[]> {
  const rows = await db.selectFrom("leases").select("chatId").where("nodeId", "=", nodeId).execute();
  return rows.map(({ chatId }) => chatId);
}

export async function listNodes(db: Database, currentId: string): Promise<ServerNode[]> {
  const held = db.selectFrom("leases").where(sql<boolean>`leases."nodeId" = nodes.id`);
  const running = held.innerJoin("turns", "turns.chatId", "leases.chatId").where("status", "=", "running");
  const count = db.fn.countAll<number>().as("count");
  const rows = await db
    .selectFrom("nodes")
    .select(["id", "name", "version", "state", "capacity", "startedAt", "seenAt", isOverdue.as("isOverdue")])
    .select([held.select(count).as("chats"), running.select(count).as("runningTurns")])
    .orderBy("name")
    .execute();
  return rows.flatMap(({ state, isOverdue, ...row }): ServerNode[] => {
    if (state === "passing") return [];
    const counts = { chats: row.chats ?? 0, runningTurns: row.runningTurns ?? 0 };
    const isSilent = isOverdue && state !== "stopped";
    const shown = isSilent ? "lost" : state === "draining" && counts.chats === 0 ? "drained" : state;
    return [
      { ...row, ...counts, state: shown, current: row.id === currentId, seenAt: new Date(row.seenAt).toISOString() },
    ];
  });
}
