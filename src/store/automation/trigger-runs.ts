import { randomUUID } from "node:crypto";
import { sql, type Updateable } from "kysely";
import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import { notFound } from "../../chat/problem.ts";
import type { TriggerRun } from "../../chat/trigger.ts";
import { type Page, type PageRequest, pageOf, readCursor } from "../page.ts";
import { type Database, now, parseOrNull, type Tables } from "../schema/tables.ts";
import type { TurnRow } from "../turns.ts";
import { selectUnreportedTurns } from "./root-runs.ts";

export type RunRow = Tables["triggerRuns"];
type NewRun = Pick<RunRow, "triggerId" | "firing" | "cause" | "status" | "detail" | "prompt" | "endedAt">;

const open = ["queued", "running"] as const;

function runOf({ position, firing, prompt, ...row }: RunRow): TriggerRun {
  return { ...row, detail: parseOrNull(row.detail) };
}

/** Also forgets the trigger's oldest runs. */
export async function insertRun(db: Database, run: NewRun): Promise<string> {
  const { triggerId } = run;
  const next = sql<number>`(select coalesce(max(position), 0) + 1 from "triggerRuns" where "triggerId" = ${triggerId})`;
  const { id, position } = await db
    .insertInto("triggerRuns")
    .values({ ...run, id: randomUUID(), position: next, planCostUsd: 0, createdAt: now() })
    .returning(["id", "position"])
    .executeTakeFirstOrThrow();
  await db
    .deleteFrom("triggerRuns")
    .where("triggerId", "=", triggerId)
    .where("position", "<=", position - limits.keptRuns)
    .where("endedAt", "is not", null)
    .execute();
  return id;
}

/** Returns false and does nothing if the run has ended. */
export async function updateOpenRun(db: Database, id: string, changes: Updateable<RunRow>): Promise<boolean> {
  const query = db.updateTable("triggerRuns").set(changes).where("id", "=", id).where("endedAt", "is", null);
  return (await query.executeTakeFirst()).numUpdatedRows > 0;
}

export async function readRunRow(db: Database, id: string): Promise<RunRow> {
  const row = await db.selectFrom("triggerRuns").selectAll().where("id", "=", id).executeTakeFirst();
  if (!row) throw notFound("run", id);
  return row;
}

export async function readRun(db: Database, id: string): Promise<TriggerRun> {
  return runOf(await readRunRow(db, id));
}

export async function findRunId(db: Database, triggerId: string, firing: string): Promise<string | undefined> {
  const query = db.selectFrom("triggerRuns").select("id").where("triggerId", "=", triggerId);
  return (await query.where("firing", "=", firing).executeTakeFirst())?.id;
}

export async function hasRunIn(db: Database, chatId: string): Promise<boolean> {
  return (await db.selectFrom("triggerRuns").select("id").where("chatId", "=", chatId).limit(1).execute()).length > 0;
}

/** The oldest comes first. */
export function readOpenRuns(db: Database, triggerId: string): Promise<Pick<RunRow, "id" | "status" | "cause">[]> {
  return db
    .selectFrom("triggerRuns")
    .select(["id", "status", "cause"])
    .where("status", "in", open)
    .where("triggerId", "=", triggerId)
    .orderBy("position")
    .execute();
}

export async function readTriggersWithOpenRuns(db: Database): Promise<string[]> {
  const rows = await db.selectFrom("triggerRuns").select("triggerId").distinct().where("status", "in", open).execute();
  return rows.map(({ triggerId }) => triggerId);
}

/** Returns the run that a turn is part of, or was part of when it ended. */
export function findRunOfTurn(db: Database, turn: TurnRow): Promise<RunRow | undefined> {
  const { id, errandId: rootRunId, origin, chatId, endedAt } = turn;
  if (!rootRunId && origin !== "trigger") return Promise.resolve(undefined);
  return db
    .selectFrom("triggerRuns")
    .selectAll()
    .where(({ eb, or, and }) =>
      or([
        eb("turnId", "=", rootRunId ?? id),
        // A run learns the id of its first turn only after that has begun.
        and([eb("chatId", "=", chatId), eb("turnId", "is", null), eb("status", "=", "running")]),
      ]),
    )
    .where((run) => run("endedAt", "is", null).or("endedAt", ">=", endedAt ?? now()))
    .executeTakeFirst();
}

/**
 * Returns the running runs whose root run has no open turn, no result on its way to a parent and no wake-up due soon.
 * Work passes from one of these to the next, so they are read in one statement.
 */
export function readFinishedRuns(db: Database, runId?: string): Promise<Pick<RunRow, "triggerId">[]> {
  const rootRunId = sql.ref<string>("triggerRuns.turnId");
  const openTurns = db
    .selectFrom("turns")
    .select("turns.id")
    .where("turns.status", "in", open)
    // A turn that Stop has held may never be released.
    .where((turn) => turn("turns.held", "is", null).or("turns.startedAt", "is not", null))
    .where((turn) => turn("turns.id", "=", rootRunId).or("turns.errandId", "=", rootRunId));
  const wakeUps = db
    .selectFrom("wakeUps")
    .innerJoin("chats", "chats.id", "wakeUps.chatId")
    .select("wakeUps.id")
    .where("wakeUps.errandId", "=", rootRunId)
    .where("dueAt", "<=", new Date(Date.now() + limits.runWakeUpMs).toISOString())
    .where("trashedAt", "is", null);
  const work = [openTurns, wakeUps, selectUnreportedTurns(db).where("turns.errandId", "=", rootRunId)];
  const query = db
    .selectFrom("triggerRuns")
    .select("triggerId")
    .where("status", "=", "running")
    .where("turnId", "is not", null)
    .where(({ not, or, exists }) => not(or(work.map((each) => exists(each)))));
  return (runId ? query.where("id", "=", runId) : query).execute();
}

/** The newest comes first. */
export async function listRuns(db: Database, triggerId: string, request: PageRequest): Promise<Page<TriggerRun>> {
  const before = readCursor(request, z.int32());
  let query = db.selectFrom("triggerRuns").selectAll().where("triggerId", "=", triggerId).orderBy("position", "desc");
  if (before !== undefined) query = query.where("position", "<", before);
  const { items, next } = pageOf(await query.limit(request.limit + 1).execute(), request.limit, (row) => row.position);
  return { items: items.map(runOf), next };
}
