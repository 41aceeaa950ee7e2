import type { SelectQueryBuilder } from "kysely";
import type { SelfDriving } from "../../chat/self-driving.ts";
import type { TriggerRun } from "../../chat/trigger.ts";
import type { Database, Tables } from "../schema/tables.ts";
import type { TurnRow } from "../turns.ts";

// A root run is all that agents set going from one turn which no agent sent. It has that turn's id.

export async function readSelfDriving(db: Database): Promise<Map<string, SelfDriving>> {
  const rows = await db.selectFrom("selfDriving").selectAll().execute();
  return new Map(rows.map(({ projectId, enabled, ...caps }) => [projectId, { ...caps, enabled: Boolean(enabled) }]));
}

export async function saveSelfDriving(db: Database, projectId: string, settings: SelfDriving): Promise<void> {
  const row = { ...settings, projectId, enabled: Number(settings.enabled) };
  await db
    .insertInto("selfDriving")
    .values(row)
    .onConflict((conflict) => conflict.column("projectId").doUpdateSet(row))
    .execute();
}

/**
 * Returns the last turn that a chat began on a prompt. What its agent does by itself afterwards is still that turn's
 * work.
 */
export function readLastPromptedTurn(db: Database, chatId: string): Promise<TurnRow | undefined> {
  return db
    .selectFrom("turns")
    .selectAll()
    .where("chatId", "=", chatId)
    .where("origin", "<>", "agent")
    .where("startedAt", "is not", null)
    .orderBy("position", "desc")
    .limit(1)
    .executeTakeFirst();
}

/** Returns a chat's last turn in a root run, if it has any part in it. */
export function readPartInRootRun(db: Database, chatId: string, rootRunId: string): Promise<TurnRow | undefined> {
  return db
    .selectFrom("turns")
    .selectAll()
    .where("chatId", "=", chatId)
    .where((row) => row("id", "=", rootRunId).or("errandId", "=", rootRunId))
    .orderBy("position", "desc")
    .limit(1)
    .executeTakeFirst();
}

/** Returns the turns that agents have asked for, with the wake-ups that are yet to come. Results are not asked for. */
export async function countAskedTurns(db: Database, rootRunId: string): Promise<number> {
  const asked = ["parent", "wake_up"] as const;
  const sent = db.selectFrom("turns").select("id").where("errandId", "=", rootRunId).where("origin", "in", asked);
  const scheduled = db.selectFrom("wakeUps").select("id").where("errandId", "=", rootRunId);
  // Erasing a child's chat gives no turns back.
  const ran = db
    .selectFrom("spending")
    .select("turnId as id")
    .where("errandId", "=", rootRunId)
    .where("origin", "in", asked);
  return (await sent.union(ran).union(scheduled).execute()).length;
}

/** Returns the first turn and all that came of it, oldest first. */
export function readRootRunTurns(db: Database, rootRunId: string): Promise<TurnRow[]> {
  return db
    .selectFrom("turns")
    .selectAll()
    .where((row) => row("id", "=", rootRunId).or("errandId", "=", rootRunId))
    .orderBy("createdAt")
    .orderBy("position")
    .execute();
}

export type RootRunCost = Pick<TriggerRun, "estimatedCostUsd" | "planCostUsd">;

/** Erased chats count too. The estimate is null if a price is unknown. */
export async function readRootRunCost(db: Database, rootRunId: string): Promise<RootRunCost> {
  const rows = await db
    .selectFrom("spending")
    .select(["costUsd", "planCostUsd", "unpriced"])
    .where((row) => row("turnId", "=", rootRunId).or("errandId", "=", rootRunId))
    .execute();
  if (rows.some(({ unpriced }) => unpriced)) return { estimatedCostUsd: null, planCostUsd: 0 };
  const sum = (column: "costUsd" | "planCostUsd"): number => rows.reduce((usd, row) => usd + row[column], 0);
  return { estimatedCostUsd: sum("costUsd"), planCostUsd: sum("planCostUsd") };
}

type UnreportedTurn = Pick<TurnRow, "id" | "chatId" | "endedAt" | "errandId">;

/** Selects the turns of root runs in child chats that have yet to be reported to the parent. */
export function selectUnreportedTurns(db: Database): SelectQueryBuilder<Tables, "children" | "turns", UnreportedTurn> {
  return db
    .selectFrom("children")
    .innerJoin("turns", "turns.chatId", "children.chatId")
    .select(["turns.id", "turns.chatId", "turns.endedAt", "turns.errandId"])
    .where("turns.errandId", "is not", null)
    .where(({ not, exists, selectFrom }) =>
      not(exists(selectFrom("reportedTurns").select("turnId").whereRef("reportedTurns.turnId", "=", "turns.id"))),
    );
}

/** Reads the turns of one child or of all, oldest first. */
export function readUnreportedTurns(db: Database, chatId?: string): Promise<UnreportedTurn[]> {
  const query = selectUnreportedTurns(db).orderBy("turns.createdAt");
  return (chatId ? query.where("children.chatId", "=", chatId) : query).execute();
}

export async function markReported(db: Database, turnId: string): Promise<void> {
  await db
    .insertInto("reportedTurns")
    .values({ turnId })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}
