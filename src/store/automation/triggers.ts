import type { Updateable } from "kysely";
import { z } from "zod";
import { notFound } from "../../chat/problem.ts";
import type { Trigger, TriggerEvent } from "../../chat/trigger.ts";
import { type Page, type PageRequest, pageOf, readCursor } from "../page.ts";
import { type Database, parseOrNull, type Tables } from "../schema/tables.ts";

export type TriggerRow = Tables["triggers"];

export function triggerOf({ secret, heardUntil, ...row }: TriggerRow): Trigger {
  const flags = { webhook: Boolean(row.webhook), paused: Boolean(row.paused) };
  return { ...row, ...flags, prompt: JSON.parse(row.prompt), githubEvents: parseOrNull(row.githubEvents) };
}

export async function saveTrigger(
  db: Database,
  trigger: Trigger,
  hidden: Pick<TriggerRow, "secret" | "heardUntil">,
): Promise<void> {
  const { prompt, githubEvents, webhook, paused } = trigger;
  const json = { prompt: JSON.stringify(prompt), githubEvents: githubEvents && JSON.stringify(githubEvents) };
  const row = { ...trigger, ...hidden, ...json, webhook: +webhook, paused: +paused };
  await db
    .insertInto("triggers")
    .values(row)
    .onConflict((conflict) => conflict.column("id").doUpdateSet(row))
    .execute();
}

export async function updateTrigger(db: Database, id: string, changes: Updateable<TriggerRow>): Promise<void> {
  await db.updateTable("triggers").set(changes).where("id", "=", id).execute();
}

export async function deleteTrigger(db: Database, id: string): Promise<void> {
  await readTriggerRow(db, id);
  await db.deleteFrom("triggers").where("id", "=", id).execute();
}

export function findTriggerRow(db: Database, id: string): Promise<TriggerRow | undefined> {
  return db.selectFrom("triggers").selectAll().where("id", "=", id).executeTakeFirst();
}

export async function readTriggerRow(db: Database, id: string): Promise<TriggerRow> {
  const row = await findTriggerRow(db, id);
  if (!row) throw notFound("trigger", id);
  return row;
}

export async function readTrigger(db: Database, id: string): Promise<Trigger> {
  return triggerOf(await readTriggerRow(db, id));
}

/** The oldest comes first. */
export async function listTriggers(db: Database, filter: PageRequest & { projectId?: string }): Promise<Page<Trigger>> {
  const after = readCursor(filter, z.tuple([z.string(), z.string()]));
  let query = db.selectFrom("triggers").selectAll().orderBy("createdAt").orderBy("id");
  if (filter.projectId !== undefined) query = query.where("projectId", "=", filter.projectId);
  if (after) query = query.where((row) => row(row.refTuple("createdAt", "id"), ">", row.tuple(...after)));
  const rows = await query.limit(filter.limit + 1).execute();
  return pageOf(rows.map(triggerOf), filter.limit, ({ createdAt, id }) => [createdAt, id]);
}

export async function findNextScheduled(db: Database): Promise<Trigger | undefined> {
  const query = db.selectFrom("triggers").selectAll().where("nextRunAt", ">", "").orderBy("nextRunAt");
  const row = await query.limit(1).executeTakeFirst();
  return row && triggerOf(row);
}

/** Returns the scheduled triggers that are due by then. */
export async function readDueBy(db: Database, time: string): Promise<Trigger[]> {
  const due = db.selectFrom("triggers").selectAll().where("nextRunAt", ">", "").where("nextRunAt", "<=", time);
  return (await due.execute()).map(triggerOf);
}

/** Returns the triggers that wait for one of these events, in one project or in all. */
export function readListeners(db: Database, events: TriggerEvent[], projectId?: string): Promise<TriggerRow[]> {
  const query = db.selectFrom("triggers").selectAll().where("event", "in", events).where("paused", "=", 0);
  return (projectId === undefined ? query : query.where("projectId", "=", projectId)).execute();
}
