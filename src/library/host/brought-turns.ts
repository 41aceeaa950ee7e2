import { randomUUID } from "node:crypto";
import { digest } from "../../base/digest.ts";
import { filesOf, type Message, textOf } from "../../chat/message.ts";
import type { Starter } from "../../chat/starter.ts";
import { readChatRow } from "../../store/chats.ts";
import { appendEntries, readEntry } from "../../store/entries.ts";
import { insertPrompt } from "../../store/prompts.ts";
import { type Database, now } from "../../store/schema/tables.ts";
import { insertTurn, readTurnRow, termColumns } from "../../store/turns.ts";

export const host: Starter = { kind: "host", id: null, label: "Host" };

/** A list does not say which model wrote a reply. */
const model = "host/unknown";

/** Adds messages that no runtime of ours recorded to the log, as turns that have ended. Gives the id of each. */
export async function addBroughtTurns(
  db: Database,
  chatId: string,
  messages: readonly Message[],
  system: string,
): Promise<string[]> {
  let { headId: baseId } = await readChatRow(db, chatId);
  // No runtime was told of a new system prompt in these turns, so the next real one still has to.
  const before = baseId === null ? null : await readTurnRow(db, (await readEntry(db, baseId)).turnId);
  const instructionsDigest = before ? before.instructionsDigest : digest(system);
  const entries = messages.map((message) => ({
    id: randomUUID(),
    message: message.role === "assistant" ? { ...message, model } : message,
  }));

  for (const ofTurn of byTurn(entries)) {
    const lastEntryId = ofTurn.at(-1)?.id ?? null;
    const reply = ofTurn.findLast(({ message }) => message.role === "assistant")?.message.blocks;
    const turn = await insertTurn(db, {
      ...termColumns({ startedBy: host }),
      chatId,
      model,
      baseId,
      lastEntryId,
      instructionsDigest,
      startedAt: now(),
      endedAt: now(),
      status: "done",
      reply: reply && JSON.stringify(textOf(reply)),
    });
    const [first] = ofTurn;
    if (first?.message.role === "user") {
      const prompt = { id: first.id, text: textOf(first.message.blocks), files: filesOf(first.message.blocks) };
      await insertPrompt(db, turn, prompt, { idempotencyKey: null, requestDigest: null });
    }
    await appendEntries(db, chatId, turn.id, ofTurn);
    baseId = lastEntryId;
  }
  return entries.map(({ id }) => id);
}

/** A turn starts at each user message. */
function byTurn<Entry extends { message: Message }>(entries: readonly Entry[]): Entry[][] {
  const turns: Entry[][] = [];
  for (const entry of entries) {
    const last = turns.at(-1);
    if (last && entry.message.role !== "user") last.push(entry);
    else turns.push([entry]);
  }
  return turns;
}
