import type { Draft } from "../chat/event.ts";
import { splitModelId } from "../chat/model.ts";
import type { TurnError } from "../chat/turn.ts";
import { withdrawApprovals } from "../store/approvals.ts";
import { updateBinding } from "../store/bindings.ts";
import { parseOrNull } from "../store/schema/tables.ts";
import type { Transaction } from "../store/store.ts";
import { readTurnRows } from "../store/turns.ts";
import { endTurn } from "./log.ts";
import { interruption } from "./turn-errors.ts";

/** Ends the turns whose writer died, of one chat or of all. They keep what was saved, and never run again. */
export async function interruptRunningTurns(
  transaction: Transaction,
  chatId?: string,
  error: TurnError = interruption,
): Promise<void> {
  const { db } = transaction;
  await withdrawApprovals(transaction, chatId);
  for (const turn of await readTurnRows(db, { status: "running", chatId })) {
    await updateBinding(db, turn.chatId, splitModelId(turn.model).provider, { closeCause: "tainted_abort" });
    const drafts = parseOrNull<Draft[]>(turn.drafts) ?? [];
    await endTurn(transaction, turn, drafts, { status: "interrupted", error: JSON.stringify(error) });
  }
}
