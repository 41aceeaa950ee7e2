import { SerialQueue } from "../base/serial-queue.ts";
import type { SignalBus } from "../cluster/coordinator.ts";

/** A small table that every turn consults, and that is therefore kept in memory. */
export interface CachedRules<Table> {
  byId: Table;
  /** Reads it again, here and on the other servers. */
  changed(): Promise<void>;
}

export async function cacheRules<Table>(
  read: () => Promise<Table>,
  coordinator: SignalBus,
): Promise<CachedRules<Table>> {
  // Reads run in order, so that a slow read never replaces a later one.
  const reads = new SerialQueue();
  const readAgain = (): Promise<void> =>
    reads.run(async () => {
      rules.byId = await read();
    });
  const rules = { byId: await read(), changed: () => readAgain().then(() => coordinator.signal("rules")) };
  coordinator.listen(["rules", "round"], readAgain);
  return rules;
}
