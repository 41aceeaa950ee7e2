import { limits } from "../../chat/limits.ts";
import type { HookedTurn } from "../../engine/index.ts";
import { claimWarning } from "../../store/automation/budgets.ts";
import { readRefreshSpend } from "../../store/automation/warming.ts";
import { changeTurn } from "../../store/log.ts";
import type { Database } from "../../store/schema/tables.ts";
import { readSpend } from "../../store/spending.ts";
import type { Store } from "../../store/store.ts";
import { readTurnRow } from "../../store/turns.ts";
import { countsOnlyBilled, describeReading, type Meter, today } from "./meters.ts";

interface NextRequest {
  /** Another request follows. */
  goesOn: boolean;
  mayBill: boolean;
  /** A plan covers its requests. */
  onPlan: boolean;
}

/** Warns of a budget that is nearly used up. If the turn goes on, one that is reached stops it. */
export async function watchSpend(
  store: Store,
  turn: HookedTurn,
  meters: Meter[],
  { goesOn, mayBill, onPlan }: NextRequest,
): Promise<void> {
  if (turn.costUsd === null) {
    const { model } = turn.row;
    const remedy = `Give its prices under "models" in config.json, with 0 for a model that costs nothing`;
    const blind = meters.find(({ shared }) => !shared?.turns.assumedPrices);
    const effect = blind ? "no budget can count it" : "the self-driving cap counts it at assumed prices";
    const detail = `No price is known for ${model}, so ${effect}.`;
    await warn(store, turn, `${detail} ${remedy}.`, { id: `unpriced ${model}`, occasion: today() });
    if (blind && goesOn && mayBill)
      return turn.stop({
        detail: `${blind.name} bars this turn. ${detail}`,
        remedy: `${remedy}, or choose another model.`,
      });
  }
  for (const meter of meters) {
    const spentUsd = await readMeter(store.db, meter, turn);
    if (spentUsd < meter.limitUsd * limits.budgetWarningShare) continue;
    const detail = describeReading(meter, spentUsd, onPlan);
    if (goesOn && spentUsd >= meter.limitUsd) return turn.stop({ detail, remedy: meter.remedy });
    // A raised limit is a new occasion.
    const once = meter.shared && { id: meter.shared.id, occasion: `${meter.shared.occasion} ${meter.limitUsd}` };
    if (!turn.signal.aborted) await warn(store, turn, detail, once);
  }
}

/** What is stored of the turn itself may lag behind what it has spent, so that serves only where it has no price. */
export async function readMeter(
  db: Database,
  meter: Meter,
  { id, costUsd, planCostUsd }: Pick<HookedTurn, "id" | "costUsd" | "planCostUsd">,
): Promise<number> {
  const { shared } = meter;
  if (!shared) return (costUsd ?? 0) + (await readRefreshSpend(db, id));
  const stored = await readSpend(db, costUsd === null ? shared.turns : { ...shared.turns, exceptTurn: id });
  return stored + (shared.extraUsd ?? 0) + (costUsd ?? 0) - (countsOnlyBilled(meter) ? planCostUsd : 0);
}

/** A turn takes one warning, while it is open. Another waits for the next turn. */
function warn(
  store: Store,
  { id, chatId }: HookedTurn,
  text: string,
  once?: { id: string; occasion: string },
): Promise<void> {
  return store.write(
    async (transaction) => {
      const { db } = transaction;
      const { budgetWarning, endedAt } = await readTurnRow(db, id);
      if (budgetWarning || endedAt) return;
      if (!once || (await claimWarning(db, once.id, once.occasion)))
        await changeTurn(transaction, id, { budgetWarning: text });
    },
    { chatId },
  );
}
