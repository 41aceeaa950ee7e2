import type { Updateable } from "kysely";
import { limits } from "../../chat/limits.ts";
import { readProject } from "../projects.ts";
import type { Database, Tables } from "../schema/tables.ts";

export type CuratorRow = Tables["curators"];

/** A project has no row until its curator is changed or needed. */
export async function readCuratorRow(db: Database, projectId: string): Promise<CuratorRow> {
  const row = await db.selectFrom("curators").selectAll().where("projectId", "=", projectId).executeTakeFirst();
  if (row) return row;
  const { kind } = await readProject(db, projectId);
  const settings = { model: null, quietMinutes: limits.quietMinutes, startWithOverview: 1 };
  const memory = { chatId: null, readUntil: null, overview: null };
  const state = { job: null, nextRunAt: null, lastRunAt: null, error: null };
  return { projectId, enabled: Number(kind === "notebook"), ...settings, ...memory, ...state };
}

export async function updateCurator(db: Database, projectId: string, changes: Updateable<CuratorRow>): Promise<void> {
  await db
    .insertInto("curators")
    .values({ ...(await readCuratorRow(db, projectId)), ...changes })
    .onConflict((conflict) => conflict.column("projectId").doUpdateSet({ projectId, ...changes }))
    .execute();
}

export function findNextCurator(db: Database): Promise<CuratorRow | undefined> {
  const query = db.selectFrom("curators").selectAll().where("nextRunAt", "is not", null).where("job", "is", null);
  return query.orderBy("nextRunAt").limit(1).executeTakeFirst();
}

export function readCuratorsAtWork(db: Database): Promise<CuratorRow[]> {
  return db.selectFrom("curators").selectAll().where("job", "is not", null).execute();
}

export async function isCuratorChat(db: Database, chatId: string): Promise<boolean> {
  return (await db.selectFrom("curators").select("projectId").where("chatId", "=", chatId).execute()).length > 0;
}

/** Whether a person has sent to the curator's chat or forked it, and so has a claim to what it holds. */
export async function isTakenOver(db: Database, chatId: string): Promise<boolean> {
  const turns = db.selectFrom("turns").select("id").where("chatId", "=", chatId).where("origin", "!=", "curator");
  const forks = db.selectFrom("chats").select("id").where("forkedFrom", "=", chatId);
  return (await turns.unionAll(forks).limit(1).execute()).length > 0;
}

/** Erases all that was said in a chat that shares nothing with another. Its turns stay, without their words. */
export async function eraseWords(db: Database, chatId: string): Promise<void> {
  const turns = db.selectFrom("prompts").select("turnId").where("chatId", "=", chatId);
  await db.updateTable("chats").set({ headId: null, cause: null }).where("id", "=", chatId).execute();
  await db
    .updateTable("turns")
    .set({ reply: null, baseId: null, lastEntryId: null })
    .where("id", "in", turns)
    .execute();
  // Events keep their numbers, so that a client can still resume.
  const event = JSON.stringify({ type: "rewound" });
  await db.updateTable("events").set({ event }).where("chatId", "=", chatId).where("event", "!=", event).execute();
  for (const table of ["approvals", "bindings", "branches"] as const) {
    await db.deleteFrom(table).where("chatId", "=", chatId).execute();
  }
  await db.deleteFrom("entries").where("turnId", "in", turns).execute();
  await db.deleteFrom("prompts").where("chatId", "=", chatId).execute();
}
