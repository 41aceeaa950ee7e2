import { sql } from "kysely";
import { filesOf, type Message, textOf } from "../chat/message.ts";
import type { Prompt } from "../chat/turn.ts";
import { compiledOnce, compiledPerColumns } from "./compiled.ts";
import { type Database, parseOrNull, type Tables } from "./schema/tables.ts";

export interface Receipt {
  idempotencyKey: string | null;
  requestDigest: string | null;
}

const insertLast = compiledPerColumns((db, row: Omit<Tables["prompts"], "position">) => {
  const position = sql<number>`(select coalesce(max(position) + 1, 0) from prompts where "turnId" = ${row.turnId})`;
  return db.insertInto("prompts").values({ ...row, position });
});

export async function insertPrompt(
  db: Database,
  turn: Tables["turns"],
  prompt: Prompt,
  receipt: Receipt,
): Promise<void> {
  const { id, ...content } = prompt;
  await insertLast(db, { id, chatId: turn.chatId, turnId: turn.id, content: JSON.stringify(content), ...receipt });
}

const selectPrompts = compiledOnce((db, turnId: string) =>
  db.selectFrom("prompts").select(["id", "content"]).where("turnId", "=", turnId).orderBy("position"),
);

const selectUserMessages = compiledOnce((db, turnId: string) =>
  db
    .selectFrom("entries")
    .select(["id", "message"])
    .where("turnId", "=", turnId)
    .where("message", "like", sql.lit('{"role":"user"%'))
    .orderBy("depth"),
);

/** A turn from a transcript never waited in a queue, so its prompt is stored only in the log. */
export async function readPrompts(db: Database, turnId: string): Promise<Prompt[]> {
  const rows = await selectPrompts(db, turnId);
  if (rows.length > 0) return rows.map(({ id, content }) => ({ id, ...JSON.parse(content) }));
  return (await selectUserMessages(db, turnId)).map(({ id, message }) => {
    const blocks = parseOrNull<Message>(message)?.blocks ?? [];
    return { id, text: textOf(blocks), files: filesOf(blocks) };
  });
}

/** A turn with no prompt of its own, such as a continuation, would take a steering prompt for that and never send it. */
export async function canBeSteered(db: Database, { id, status }: Tables["turns"]): Promise<boolean> {
  return status === "running" && (await selectPrompts(db, id)).length > 0;
}

export function findReceipt(
  db: Database,
  chatId: string,
  idempotencyKey: string,
): Promise<{ turnId: string; requestDigest: string | null } | undefined> {
  return db
    .selectFrom("prompts")
    .select(["turnId", "requestDigest"])
    .where("chatId", "=", chatId)
    .where("idempotencyKey", "=", idempotencyKey)
    .executeTakeFirst();
}

export async function updatePrompt(db: Database, { id, ...content }: Prompt): Promise<void> {
  await db
    .updateTable("prompts")
    .set({ content: JSON.stringify(content) })
    .where("id", "=", id)
    .execute();
}

/** Returns the ids of the prompts that were sent to steer a turn, and are not in the log. */
export async function readUntakenPrompts(db: Database, turnId: string): Promise<string[]> {
  const rows = await db
    .selectFrom("prompts")
    .leftJoin("entries", "entries.id", "prompts.id")
    .select("prompts.id")
    .where("prompts.turnId", "=", turnId)
    .where("position", ">", 0)
    .where("entries.id", "is", null)
    .orderBy("position")
    .execute();
  return rows.map(({ id }) => id);
}

export async function movePrompt(db: Database, id: string, turnId: string): Promise<void> {
  await db.updateTable("prompts").set({ turnId, position: 0 }).where("id", "=", id).execute();
}
