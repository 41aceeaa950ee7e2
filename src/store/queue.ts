import { type RawBuilder, sql } from "kysely";
import { compiledOnce } from "./compiled.ts";
import { type Database, now, type Tables } from "./schema/tables.ts";

/** Which of a chat's queued turns may start. */

type TurnRow = Tables["turns"];

/** This condition holds where `heldBy` gives null. */
export const isNotHeld = sql<boolean>`(turns."startedAt" is not null
  or (turns.held is null and turns."editingUntil" is null))`;

export function heldBy({ status, startedAt, held, editingUntil }: TurnRow): "stop" | "edit" | null {
  if (status !== "queued" || startedAt) return null;
  return held ? "stop" : editingUntil ? "edit" : null;
}

const hasPrompt = sql<boolean>`exists (select 1 from prompts where "turnId" = turns.id)`;

/** Such a turn goes on from the log, so it comes first: any other would run on its unfinished history. */
const isHalfDone = sql<boolean>`(turns."startedAt" is not null or not ${hasPrompt})`;

/** A turn that is being edited keeps its place for a while, so those behind it wait too. */
export function mayStartAt(time: string): RawBuilder<boolean> {
  return sql`${isNotHeld} and not exists (select 1 from turns as ahead
    where ahead.status = 'queued' and ahead."chatId" = turns."chatId" and ahead.position < turns.position
    and ahead.held is null and ahead."editingUntil" > ${time} and not ${isHalfDone})`;
}

const selectNext = compiledOnce((db, chatId: string, time: string) =>
  db
    .selectFrom("turns")
    .selectAll()
    .where("status", "=", "queued")
    .where("chatId", "=", chatId)
    .where(mayStartAt(time))
    .orderBy(isHalfDone, "desc")
    .orderBy("position")
    .limit(1),
);

export async function readNextTurn(db: Database, chatId: string): Promise<TurnRow | undefined> {
  return (await selectNext(db, chatId, now()))[0];
}

/**
 * A running turn is marked too, for the steering prompts that it leaves behind. A host's call cannot wait, and a
 * continuation has no prompt to keep.
 */
export function holdOpenTurns(db: Database, chatId: string): Promise<TurnRow[]> {
  return db
    .updateTable("turns")
    .set({ held: 1 })
    .where("status", "in", ["queued", "running"])
    .where("chatId", "=", chatId)
    .where("origin", "!=", "host")
    .where(hasPrompt)
    .where("held", "is", null)
    .returningAll()
    .execute();
}

export function releaseOthersTurns(db: Database, chatId: string): Promise<TurnRow[]> {
  return db
    .updateTable("turns")
    .set({ held: null })
    .where("status", "=", "queued")
    .where("chatId", "=", chatId)
    .where("origin", "!=", "user")
    .where("held", "=", 1)
    .returningAll()
    .execute();
}

export async function swapPlaces(db: Database, one: TurnRow, other: TurnRow): Promise<void> {
  const move = (id: string, position: number): Promise<unknown> =>
    db.updateTable("turns").set({ position }).where("id", "=", id).execute();
  // No two turns of a chat may share a place, even for a moment.
  await move(one.id, -1);
  await move(other.id, one.position);
  await move(one.id, other.position);
}
