import type { Starter } from "../../chat/starter.ts";
import { readChildren, readDescendants } from "../../store/automation/children.ts";
import { readPartInRootRun, readUnreportedTurns } from "../../store/automation/root-runs.ts";
import { readWakeUps } from "../../store/automation/wake-ups.ts";
import { findReceipt, readPrompts, updatePrompt } from "../../store/prompts.ts";
import { type Database, parseOrNull } from "../../store/schema/tables.ts";
import type { Store } from "../../store/store.ts";
import { readTurnRows, type TurnRow } from "../../store/turns.ts";
import { resultKey, withResultsToCome } from "./prompts.ts";

/** Adds the count to a child's result as its turn starts, since the parent may have started more children meanwhile. */
export async function addResultsToCome(store: Store, turn: TurnRow): Promise<void> {
  if (turn.origin !== "child" || turn.startedAt) return;
  await store.write(
    async ({ db }) => {
      const [prompt] = await readPrompts(db, turn.id);
      if (prompt)
        await updatePrompt(db, { ...prompt, text: withResultsToCome(prompt.text, await countChildren(db, turn)) });
    },
    { chatId: turn.chatId },
  );
}

async function countChildren(db: Database, { id: turnId, chatId: parentId }: TurnRow): Promise<number> {
  const children = new Set<string | null | undefined>();
  for (const { chatId } of await readChildren(db, parentId))
    if (await owesResult(db, chatId, parentId)) children.add(chatId);
  // The queue is read last, so that a result which is sent meanwhile is seen in one place or the other.
  for (const { id, origin, startedBy } of await readTurnRows(db, { status: "queued", chatId: parentId })) {
    if (origin === "child" && id !== turnId) children.add(parseOrNull<Starter>(startedBy)?.id);
  }
  return children.size;
}

/** A child reports again after each of its wake-ups, and after each result of its own children. */
export async function owesResult(db: Database, childId: string, parentId: string): Promise<boolean> {
  for (const chatId of [childId, ...(await readDescendants(db, childId))].reverse()) {
    if ((await readWakeUps(db, chatId)).length > 0) return true;
    for (const { id, errandId } of await readUnreportedTurns(db, chatId)) {
      const isAwaited = errandId && (await readPartInRootRun(db, parentId, errandId));
      if (isAwaited && !(await findReceipt(db, parentId, resultKey(id)))) return true;
    }
  }
  return false;
}
