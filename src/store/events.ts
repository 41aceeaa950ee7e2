import { chatMessagesOf } from "../chat/entry.ts";
import type { ChatEvent, StoredEvent } from "../chat/event.ts";
import { notFound } from "../chat/problem.ts";
import { compiledOnce } from "./compiled.ts";
import { readEntry } from "./entries.ts";
import { readPrompts } from "./prompts.ts";
import type { Database } from "./schema/tables.ts";

/** A message or a prompt can be large, so its event holds a reference and not a second copy. */
type SavedEvent =
  Exclude<StoredEvent, { type: "message" }> | { type: "message"; entryId: string; replacesDrafts: string[] };

function toSaved(event: StoredEvent): SavedEvent {
  if (event.type === "turn") return { type: "turn", turn: { ...event.turn, prompts: [] } };
  if (event.type !== "message") return event;
  return { type: "message", entryId: event.message.id, replacesDrafts: event.replacesDrafts };
}

async function fromSaved(db: Database, saved: SavedEvent): Promise<StoredEvent> {
  if (saved.type === "turn") {
    return { type: "turn", turn: { ...saved.turn, prompts: await readPrompts(db, saved.turn.id) } };
  }
  if (saved.type !== "message") return saved;
  const [message] = chatMessagesOf([await readEntry(db, saved.entryId)]);
  if (!message) throw new Error(`An event names entry ${saved.entryId}, which holds no message.`);
  return { type: "message", message, replacesDrafts: saved.replacesDrafts };
}

const takeEventId = compiledOnce((db, chatId: string) =>
  db
    .updateTable("chats")
    .set((chat) => ({ lastEventId: chat("lastEventId", "+", 1) }))
    .where("id", "=", chatId)
    .returning("lastEventId"),
);

const insertEvent = compiledOnce((db, chatId: string, id: number, event: string) =>
  db.insertInto("events").values({ chatId, id, event }),
);

export async function appendEvent(db: Database, chatId: string, event: StoredEvent): Promise<number> {
  const [taken] = await takeEventId(db, chatId);
  if (!taken) throw notFound("chat", chatId);
  await insertEvent(db, chatId, taken.lastEventId, JSON.stringify(toSaved(event)));
  return taken.lastEventId;
}

export async function readEvents(db: Database, chatId: string, after: number, limit: number): Promise<ChatEvent[]> {
  const rows = await db
    .selectFrom("events")
    .select(["id", "event"])
    .where("chatId", "=", chatId)
    .where("id", ">", after)
    .orderBy("id")
    .limit(limit)
    .execute();
  return Promise.all(rows.map(async ({ id, event }) => ({ ...(await fromSaved(db, JSON.parse(event))), id })));
}

/** A chat that is erased is left out. */
export async function readLastEventIds(db: Database, chatIds: string[]): Promise<Map<string, number>> {
  const rows = await db.selectFrom("chats").select(["id", "lastEventId"]).where("id", "in", chatIds).execute();
  return new Map(rows.map(({ id, lastEventId }) => [id, lastEventId]));
}
