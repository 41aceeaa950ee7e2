import { randomUUID } from "node:crypto";
import { type Insertable, sql, type Updateable } from "kysely";
import { z } from "zod";
import { textOf } from "../chat/message.ts";
import type { BillingReport } from "../chat/payer.ts";
import { notFound } from "../chat/problem.ts";
import { cacheMisses, notStarted, reasons, toReason } from "../chat/reasons.ts";
import type { Starter, TurnTerms } from "../chat/starter.ts";
import { type Continuity, hasEnded, noUsage, type Turn, type Usage } from "../chat/turn.ts";
import { compiledOnce, compiledPerColumns } from "./compiled.ts";
import { readLastText } from "./drafts.ts";
import { readEntry } from "./entries.ts";
import { type Page, type PageRequest, pageOf, readCursor } from "./page.ts";
import { readPrompts } from "./prompts.ts";
import { heldBy, readNextTurn } from "./queue.ts";
import { type Database, now, parseOrNull, type Tables } from "./schema/tables.ts";
import { recordSpend } from "./spending.ts";

export type TurnRow = Tables["turns"];
export type TurnChanges = Updateable<TurnRow>;

function continuityOf(row: TurnRow): Continuity | null {
  // The row holds the running attempt's plan, for a crash to report. Only the attempt that is kept is an observation.
  if (!hasEnded(row) || !row.kind || !row.reason) return null;
  const { kind, model, account, attempts, deltaMessages, payloadBytes } = row;
  const reason = toReason(row.reason);
  const cacheMiss = row.cacheMiss && { reason: row.cacheMiss, cause: cacheMisses[row.cacheMiss] };
  const explanation = attempts === 0 ? notStarted : reasons[reason];
  return { kind, reason, ...explanation, model, account, attempts, deltaMessages, payloadBytes, cacheMiss };
}

export function usageOf(row: TurnRow): Usage {
  const { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens } = row;
  const tokens = { inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens };
  const { contextTokens, estimatedCostUsd, planCostUsd, firstTokenMs } = row;
  const uncachedTokens = inputTokens + cacheWriteTokens;
  return { ...tokens, uncachedTokens, contextTokens, estimatedCostUsd, planCostUsd, firstTokenMs };
}

export function usageColumns({ uncachedTokens, ...columns }: Usage): Omit<Usage, "uncachedTokens"> {
  return columns;
}

/** A running turn has no reply in its row yet, and a turn from a transcript names the entry that holds it. */
export async function readReply(db: Database, row: TurnRow): Promise<string | null> {
  if (row.status === "running" && row.firstTokenMs !== null) return readLastText(db, row);
  const reply = parseOrNull<string | { in: string }>(row.reply);
  if (reply === null || typeof reply === "string") return reply;
  return textOf((await readEntry(db, reply.in)).message?.blocks ?? []);
}

export async function turnOf(db: Database, row: TurnRow): Promise<Turn> {
  const { id, chatId, status, origin, model, waitingUntil, createdAt, startedAt, endedAt } = row;
  const outcome = { reply: await readReply(db, row), error: parseOrNull<Turn["error"]>(row.error) };
  const times = { waitingUntil, retry: parseOrNull<Turn["retry"]>(row.retry), createdAt, startedAt, endedAt };
  const measures = { continuity: continuityOf(row), usage: usageOf(row), ...billingOf(row) };
  const terms = { ...termsOf(row), budgetWarning: row.budgetWarning };
  const prompts = await readPrompts(db, id);
  return { id, chatId, status, held: heldBy(row), origin, ...terms, model, prompts, ...outcome, ...measures, ...times };
}

export function billingColumns({ payer, limits }: BillingReport): Pick<TurnRow, "payer" | "planLimits"> {
  return { payer: payer ? JSON.stringify(payer) : null, planLimits: limits?.length ? JSON.stringify(limits) : null };
}

function billingOf({ payer, planLimits }: TurnRow): Pick<Turn, "payer" | "planLimits"> {
  return { payer: parseOrNull(payer), planLimits: parseOrNull(planLimits) ?? [] };
}

function termsOf({
  startedBy,
  permissions,
  budgetUsd,
}: TurnRow): Pick<Turn, "startedBy" | "permissions" | "budgetUsd"> {
  return { startedBy: parseOrNull<Starter>(startedBy), permissions, budgetUsd };
}

export function termColumns({ startedBy, ...terms }: TurnTerms): Pick<TurnRow, "origin"> & TurnChanges {
  return { ...terms, origin: startedBy?.kind ?? "user", startedBy: startedBy && JSON.stringify(startedBy) };
}

const insertLast = compiledPerColumns((db, row: Omit<Insertable<TurnRow>, "position">) => {
  const position = sql<number>`(select coalesce(max(position), 0) + 1 from turns where "chatId" = ${row.chatId})`;
  return db
    .insertInto("turns")
    .values({ ...row, position })
    .returningAll();
});

export async function insertTurn(
  db: Database,
  turn: Pick<TurnRow, "chatId" | "status" | "origin" | "model"> & TurnChanges,
): Promise<TurnRow> {
  const counts = { attempts: 0, deltaMessages: 0, payloadBytes: 0, ...usageColumns(noUsage) };
  const [row] = await insertLast(db, { id: randomUUID(), createdAt: now(), ...counts, ...turn });
  if (row?.status === "running") await recordSpend(db, row);
  return row as TurnRow;
}

const updateIfOpen = compiledPerColumns((db, changes: TurnChanges, id: string) =>
  db.updateTable("turns").set(changes).where("id", "=", id).where("endedAt", "is", null).returningAll(),
);

/** Changes a turn that is still open. One that has ended is final, and gives undefined. */
export async function updateOpenTurn(db: Database, id: string, changes: TurnChanges): Promise<TurnRow | undefined> {
  const [row] = await updateIfOpen(db, changes, id);
  const { startedAt, endedAt, inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens } = changes;
  if (row && (startedAt || endedAt || inputTokens || cacheReadTokens || cacheWriteTokens || outputTokens))
    await recordSpend(db, row);
  return row;
}

/** Unlike the rest of a turn, its usage can grow after its end, as while a subagent works on in the background. */
export async function updateTurnUsage(db: Database, id: string, usage: Usage): Promise<void> {
  const row = await db
    .updateTable("turns")
    .set(usageColumns(usage))
    .where("id", "=", id)
    .returningAll()
    .executeTakeFirst();
  if (row) await recordSpend(db, row);
}

const selectTurn = compiledOnce((db, id: string) => db.selectFrom("turns").selectAll().where("id", "=", id));

export async function readTurnRow(db: Database, id: string): Promise<TurnRow> {
  const [row] = await selectTurn(db, id);
  if (!row) throw notFound("turn", id);
  return row;
}

const selectInstructions = compiledOnce((db, entryId: string) =>
  db
    .selectFrom("entries")
    .innerJoin("turns", "turns.id", "entries.turnId")
    .select("instructionsDigest")
    .where("entries.id", "=", entryId),
);

/** Returns the digest of the project's instructions, as they were in an entry's turn. */
export async function readInstructionsAt(db: Database, entryId: string): Promise<string | null> {
  return (await selectInstructions(db, entryId))[0]?.instructionsDigest ?? null;
}

export async function readTurn(db: Database, id: string): Promise<Turn> {
  return turnOf(db, await readTurnRow(db, id));
}

const selectFirst = compiledOnce((db, status: TurnRow["status"], chatId: string) =>
  db
    .selectFrom("turns")
    .selectAll()
    .where("status", "=", status)
    .where("chatId", "=", chatId)
    .orderBy("position")
    .limit(1),
);

/** Returns the turns in one state, oldest first, of one chat or of all. */
export function readTurnRows(
  db: Database,
  filter: { status: "queued" | "running"; chatId?: string; limit?: number },
): Promise<TurnRow[]> {
  if (filter.chatId && filter.limit === 1) return selectFirst(db, filter.status, filter.chatId);
  let query = db.selectFrom("turns").selectAll().where("status", "=", filter.status);
  if (filter.chatId) query = query.where("chatId", "=", filter.chatId).orderBy("position");
  return (filter.limit ? query.limit(filter.limit) : query).execute();
}

export async function readChatsWithQueue(db: Database): Promise<string[]> {
  const rows = await db.selectFrom("turns").select("chatId").distinct().where("status", "=", "queued").execute();
  return rows.map(({ chatId }) => chatId);
}

const countQueued = compiledOnce((db, chatId: string) =>
  db
    .selectFrom("turns")
    .select((row) => row.fn.countAll().as("count"))
    .where("status", "=", "queued")
    .where("chatId", "=", chatId),
);

export async function countQueuedTurns(db: Database, chatId: string): Promise<number> {
  return Number((await countQueued(db, chatId))[0]?.count);
}

/** Returns the turns that were sent to a chat, on whichever branch, newest first. */
export async function listTurns(
  db: Database,
  chatId: string,
  request: PageRequest & { open?: boolean },
): Promise<Page<Turn>> {
  const before = readCursor(request, z.int32());
  let query = db.selectFrom("turns").selectAll().where("chatId", "=", chatId).orderBy("position", "desc");
  if (request.open) query = query.where("status", "in", ["queued", "running"]);
  if (before !== undefined) query = query.where("position", "<", before);
  const rows = await query.limit(request.limit + 1).execute();
  const { items, next } = pageOf(rows, request.limit, ({ position }) => position);
  return { items: await Promise.all(items.map((row) => turnOf(db, row))), next };
}

export async function countOpenTurns(db: Database): Promise<Record<"queued" | "running", number>> {
  const count = async (status: Turn["status"]): Promise<number> => {
    const query = db.selectFrom("turns").select(db.fn.countAll().as("count")).where("status", "=", status);
    return Number((await query.executeTakeFirstOrThrow()).count);
  };
  return { queued: await count("queued"), running: await count("running") };
}

/** Tells whether the chat has a turn that runs, or is next to start. */
export async function hasActiveTurn(db: Database, chatId: string): Promise<boolean> {
  // The queue is read first, so that a turn which starts meanwhile is seen in one place or the other.
  if (await readNextTurn(db, chatId)) return true;
  return (await readTurnRows(db, { status: "running", chatId, limit: 1 })).length > 0;
}
