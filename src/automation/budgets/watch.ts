import { limits } from "../../chat/limits.ts";
import type { HookedTurn } from "../../engine/hooks.ts";
import { changeTurn } from "../../engine/log.ts";
import { claimWarning, readSpend } from "../../store/automation/budgets.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { Store } from "../../store/store.ts";
import { readTurnRow } from "../../store/turns.ts";
import { describeReading, type Meter, today } from "./meters.ts";

/** Warns of a budget that is nearly used up. If the turn `goesOn` to another request, one that is reached stops it. */
export async function watchSpend(store: Store, turn: HookedTurn, meters: Meter[], goesOn: boolean): Promise<void> {
  if (turn.costUsd === null) {
    const text = `No price is known for ${turn.row.model}, so budgets cannot count its turns. Give its prices in config.json.`;
    await warn(store, turn, text, { id: `unpriced ${turn.row.model}`, occasion: today() });
  }
  for (const meter of meters) {
    const spentUsd = await readMeter(store.db, meter, turn);
    if (spentUsd < meter.limitUsd * limits.budgetWarningShare) continue;
    const detail = describeReading(meter, spentUsd);
    if (goesOn && spentUsd >= meter.limitUsd) return turn.stop({ detail, remedy: meter.remedy });
    // A raised limit is a new occasion.
    const once = meter.shared && { id: meter.shared.id, occasion: `${meter.shared.occasion} ${meter.limitUsd}` };
    if (!turn.signal.aborted) await warn(store, turn, detail, once);
  }
}

/** The turn's own row lags behind what it has spent. */
async function readMeter(db: Database, { shared }: Meter, { id, costUsd }: HookedTurn): Promise<number> {
  const others = shared ? (await readSpend(db, { ...shared.turns, exceptTurn: id })) + (shared.extraUsd ?? 0) : 0;
  return others + (costUsd ?? 0);
}

/** A turn holds one warning. Another waits for the next turn. */
function warn(store: Store, { id }: HookedTurn, text: string, once?: { id: string; occasion: string }): Promise<void> {
  return store.write(async (transaction) => {
    const { db } = transaction;
    if ((await readTurnRow(db, id)).budgetWarning) return;
    if (!once || (await claimWarning(db, once.id, once.occasion)))
      await changeTurn(transaction, id, { budgetWarning: text });
  });
}
