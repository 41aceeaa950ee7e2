import type { Entry, NewEntry } from "../../chat/entry.ts";
import type { Prompt } from "../../chat/turn.ts";
import { anyReaches, readAbandonedHeads } from "../branches.ts";
import { bulkInsert } from "../bulk.ts";
import { rowOfEntry } from "../entries.ts";
import { linkFiles } from "../files.ts";
import type { Database, Tables } from "../schema/tables.ts";
import { type ImportedRequest, saveRequests } from "./requests.ts";

/** History that happened elsewhere, with its own ids and times. */
export interface HistoryRows {
  turns: Tables["turns"][];
  prompts: (Prompt & { chatId: string; turnId: string; position: number })[];
  entries: (Entry & Pick<NewEntry, "files"> & { depth: number })[];
  requests?: ImportedRequest[];
}

export function noRows(): HistoryRows {
  return { turns: [], prompts: [], entries: [] };
}

export function joinRows(parts: readonly HistoryRows[]): HistoryRows {
  return {
    turns: parts.flatMap(({ turns }) => turns),
    prompts: parts.flatMap(({ prompts }) => prompts),
    entries: parts.flatMap(({ entries }) => entries),
    requests: parts.flatMap(({ requests = [] }) => requests),
  };
}

const outcome = ["status", "origin", "model", "lastEntryId", "reply", "createdAt", "startedAt", "endedAt"] as const;
const usage = [
  "inputTokens",
  "cacheReadTokens",
  "cacheWriteTokens",
  "outputTokens",
  "contextTokens",
  "estimatedCostUsd",
] as const;

/** A turn that is already there takes the new outcome, since it may have been stored before all of it was read. */
const saveTurns = bulkInsert("turns", (insert) =>
  insert.onConflict((conflict) =>
    conflict
      .column("id")
      .doUpdateSet(({ ref }) =>
        Object.fromEntries([...outcome, ...usage].map((name) => [name, ref(`excluded.${name}`)])),
      ),
  ),
);
const insertPrompts = bulkInsert("prompts");
const insertEntries = bulkInsert("entries");

export async function insertHistory(db: Database, { turns, prompts, entries, requests }: HistoryRows): Promise<void> {
  await saveTurns(db, turns);
  if (requests)
    await saveRequests(
      db,
      requests,
      turns.map(({ id }) => id),
    );
  await insertPrompts(
    db,
    prompts.map(({ id, chatId, turnId, position, text, files }) => ({
      id,
      chatId,
      turnId,
      position,
      content: JSON.stringify({ text, files }),
    })),
  );
  const rows: Tables["entries"][] = [];
  for (const entry of entries) rows.push(await rowOfEntry(db, entry, entry.depth));
  await insertEntries(db, rows);
  for (const entry of entries) await linkFiles(db, entry);
}

export interface StoredPlace {
  id: string;
  depth: number;
  turnId: string;
}

/** Reads the positions of a chat's imported records, by their keys. */
export async function readImportedPlaces(
  db: Database,
  chatId: string,
  runtime: string,
): Promise<Map<string, StoredPlace>> {
  const rows = await db
    .selectFrom("turns")
    .innerJoin("entries", "entries.turnId", "turns.id")
    .select(["entries.id", "depth", "turnId", "nativeId"])
    .where("chatId", "=", chatId)
    .where("runtime", "=", runtime)
    .execute();
  return new Map(rows.map(({ nativeId, ...place }) => [nativeId ?? "", place]));
}

export function findPlace(db: Database, entryId: string): Promise<StoredPlace | undefined> {
  return db.selectFrom("entries").select(["id", "depth", "turnId"]).where("id", "=", entryId).executeTakeFirst();
}

export async function countTurns(db: Database, chatId: string): Promise<{ count: number; lastPosition: number }> {
  const { count, last } = await db
    .selectFrom("turns")
    .select(({ fn }) => [fn.countAll().as("count"), fn.max("position").as("last")])
    .where("chatId", "=", chatId)
    .executeTakeFirstOrThrow();
  return { count: Number(count), lastPosition: last ?? 0 };
}

/** This is only for a new chat, whose branches are known to be distinct. */
export async function insertBranches(db: Database, chatId: string, heads: string[]): Promise<void> {
  for (const headId of new Set(heads)) await db.insertInto("branches").values({ chatId, headId }).execute();
}

/** Notes the end of a branch that has grown, in place of any end that now lies on the way to it. */
export async function noteBranch(
  db: Database,
  chat: { id: string; headId: string | null },
  headId: string,
): Promise<void> {
  const abandoned = await readAbandonedHeads(db, chat.id);
  if (await anyReaches(db, [chat.headId, ...abandoned], headId)) return;
  for (const passed of abandoned) {
    if (await anyReaches(db, [headId], passed))
      await db.deleteFrom("branches").where("chatId", "=", chat.id).where("headId", "=", passed).execute();
  }
  await insertBranches(db, chat.id, [headId]);
}
