import { OneAtATime } from "../chat/one-at-a-time.ts";
import type { Cluster } from "../engine/cluster.ts";

/** A small table that every turn consults, and that is therefore kept in memory. */
export interface KeptRules<Table> {
  byId: Table;
  /** Reads it again, here and on the other servers. */
  changed(): Promise<void>;
}

export async function keepRules<Table>(read: () => Promise<Table>, cluster?: Cluster): Promise<KeptRules<Table>> {
  // In order, so that a slow read never replaces a later one.
  const reads = new OneAtATime();
  const readAgain = (): Promise<void> =>
    reads.run(async () => {
      rules.byId = await read();
    });
  const rules = { byId: await read(), changed: () => readAgain().then(() => cluster?.signal("rules")) };
  cluster?.listen(["rules", "round"], readAgain);
  return rules;
}
