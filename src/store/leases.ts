import { sql } from "kysely";
import type { Background, Task } from "../chat/event.ts";
import { notFound, Problem } from "../chat/problem.ts";
import { compiledOnce } from "./compiled.ts";
import { type DraftPart, readDrafts } from "./drafts.ts";
import { mayStartAt } from "./queue.ts";
import { type Database, now, parseOrNull } from "./schema/tables.ts";

/** The right to write one chat's log and bindings. */
export interface Lease {
  chatId: string;
  epoch: number;
  /** Aborts when its server can no longer be sure of it. Nothing is written under it from then on. */
  lost?: AbortSignal;
}

/** Takes the chat from whoever held it. The new epoch makes the old holder's writes fail. */
export function takeLease(db: Database, chatId: string, nodeId: string | null = null): Promise<Lease> {
  return db
    .insertInto("leases")
    .values({ chatId, nodeId, epoch: 1 })
    .onConflict((conflict) =>
      conflict
        .column("chatId")
        .doUpdateSet((row) => ({ nodeId, background: null, epoch: row("leases.epoch", "+", 1) })),
    )
    .returning(["chatId", "epoch"])
    .executeTakeFirstOrThrow();
}

const touchLease = compiledOnce((db, chatId: string, epoch: number) =>
  db.updateTable("leases").set({ epoch }).where("chatId", "=", chatId).where("epoch", "=", epoch).returning("epoch"),
);

/** An update rather than a read, so that the row stays locked until the write that it guards has committed. */
export async function checkLease(db: Database, { chatId, epoch }: Lease): Promise<void> {
  if ((await touchLease(db, chatId, epoch)).length === 0) throw takenOver();
}

export function takenOver(): Problem {
  return new Problem("conflict", "Another writer has taken this chat over.", "Try again.");
}

/** The node that holds a chat. Inside a write, nobody else can claim it before the commit. */
export async function lockHolder(db: Database, chatId: string): Promise<string | null> {
  await addFreeLeases(db, [chatId]);
  const query = db.selectFrom("leases").select("nodeId").where("chatId", "=", chatId).forUpdate();
  const row = await query.executeTakeFirst();
  if (!row) throw notFound("chat", chatId);
  return row.nodeId;
}

/** Only a row that exists can be locked. */
async function addFreeLeases(db: Database, chatIds: readonly string[]): Promise<void> {
  await sql`insert into leases ("chatId", epoch) select id, 0 from chats where id = any(${chatIds})
    and not exists (select from leases where "chatId" = id) order by id on conflict do nothing`.execute(db);
}

/** Gives a lease to another node, or with null to nobody. It does nothing under an old epoch. */
export async function passLease(db: Database, { chatId, epoch }: Lease, nodeId: string | null): Promise<void> {
  await db
    .updateTable("leases")
    .set({ nodeId, background: null, epoch: epoch + 1 })
    .where("chatId", "=", chatId)
    .where("epoch", "=", epoch)
    .execute();
}

/** Frees all that a node holds, and gives the chats. */
export async function freeLeasesOf(db: Database, nodeId: string): Promise<string[]> {
  const rows = await db
    .updateTable("leases")
    .set((row) => ({ nodeId: null, epoch: row("epoch", "+", 1) }))
    .where("nodeId", "=", nodeId)
    .returning("chatId")
    .execute();
  return rows.map(({ chatId }) => chatId);
}

/**
 * Returns the turn that is next in each chat that nobody holds, or that this node holds. Those that waited longest come
 * first.
 */
export function readWaitingTurns(db: Database, nodeId: string): Promise<WaitingTurn[]> {
  const firsts = db
    .selectFrom("turns")
    .leftJoin("leases", "leases.chatId", "turns.chatId")
    .select(["turns.id", "turns.chatId", "model", "error", "createdAt", "nodeId"])
    .distinctOn("turns.chatId")
    .where("status", "=", "queued")
    .where(mayStartAt(now()))
    .where((row) => row.or([row("nodeId", "is", null), row("nodeId", "=", nodeId)]))
    .orderBy("turns.chatId")
    .orderBy("position");
  return db.selectFrom(firsts.as("firsts")).selectAll().orderBy("createdAt").execute();
}

type WaitingTurn = Record<"id" | "chatId" | "model", string> & Record<"error" | "nodeId", string | null>;

/**
 * Takes one of these chats that nobody holds, the earliest in the list. Servers that claim at the same moment pass over
 * each other's rows, and so each gets another chat and none waits.
 */
export async function claimOneOf(
  db: Database,
  chatIds: readonly string[],
  nodeId: string,
): Promise<string | undefined> {
  await addFreeLeases(db, chatIds);
  const { rows } = await sql<{ chatId: string }>`update leases set "nodeId" = ${nodeId}, epoch = epoch + 1
    where "chatId" = (
      select "chatId" from leases where "chatId" = any(${chatIds}) and "nodeId" is null
      order by array_position(${chatIds}, "chatId") limit 1 for update skip locked
    ) and exists (select from nodes where id = ${nodeId} and state = 'serving' for share)
    returning "chatId"`.execute(db);
  return rows[0]?.chatId;
}

/** Returns the chats with a running turn that no node holds, as in data that a killed server left in SQLite. */
export async function readUnheldRunning(db: Database): Promise<string[]> {
  const running = db.selectFrom("turns").leftJoin("leases", "leases.chatId", "turns.chatId").select("turns.chatId");
  const rows = await running.where("status", "=", "running").where("nodeId", "is", null).execute();
  return rows.map(({ chatId }) => chatId);
}

/** A server that has its database to itself has no node. */
export async function saveBackground(
  db: Database,
  chatId: string,
  nodeId: string | null,
  event: Background,
): Promise<void> {
  const background = event.tasks.length > 0 || event.busy ? JSON.stringify(event) : null;
  await db
    .updateTable("leases")
    .set({ background })
    .where("chatId", "=", chatId)
    .where("nodeId", nodeId === null ? "is" : "=", nodeId)
    .execute();
}

/** Gives the background tasks that were last saved, of one chat or of all, and forgets them. */
export async function takeSavedTasks(db: Database, chatId?: string): Promise<{ chatId: string; tasks: Task[] }[]> {
  const all = db.selectFrom("leases").select(["chatId", "background"]).where("background", "is not", null);
  const rows = await (chatId === undefined ? all : all.where("chatId", "=", chatId)).execute();
  for (const row of rows)
    await db.updateTable("leases").set({ background: null }).where("chatId", "=", row.chatId).execute();
  return rows.map((row) => ({ chatId: row.chatId, tasks: parseOrNull<Background>(row.background)?.tasks ?? [] }));
}

/**
 * Reads what the holder of a chat last saved of its work, as of one moment. Returns undefined if the chat is erased.
 */
export async function readSavedWork(
  db: Database,
  chatId: string,
  known?: ReadonlyMap<string, number>,
): Promise<SavedWork | undefined> {
  const row = await db
    .selectFrom("chats")
    .leftJoin("leases", "leases.chatId", "chats.id")
    .leftJoin("turns", (join) => join.onRef("turns.chatId", "=", "chats.id").on("status", "=", "running"))
    .select(["lastEventId", "nodeId", "turns.id as turnId", "drafts", "background"])
    .where("chats.id", "=", chatId)
    .executeTakeFirst();
  if (!row) return undefined;
  const drafts = known && row.turnId ? await readDrafts(db, { id: row.turnId, drafts: row.drafts }, known) : [];
  return { ...row, drafts, background: parseOrNull(row.background) };
}

export interface SavedWork {
  lastEventId: number;
  nodeId: string | null;
  turnId: string | null;
  /** They are read only for a caller that says how much of each it has. */
  drafts: DraftPart[];
  background: Background | null;
}
