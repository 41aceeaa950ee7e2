import { OneAtATime } from "../chat/one-at-a-time.ts";
import type { Cluster } from "../engine/cluster.ts";
import type { Core } from "../engine/core.ts";
import { tryLock, unlock } from "../store/locks.ts";
import { mayPass } from "../store/trouble.ts";
import type { Membership } from "./membership.ts";
import type { Signals } from "./signals.ts";

/** A lock lasts as long as its holder's leases do. */
export function locking({ store: { db } }: Core, membership: Membership, signals: Signals): Cluster["exclusively"] {
  const here = new OneAtATime();

  /** Waits for the database, since a lock that a living server has forgotten would be held for ever. */
  async function release(name: string, nodeId: string): Promise<void> {
    const laterIfAway = (error: unknown): undefined => {
      if (!mayPass(error)) throw error;
    };
    await signals.until(["gap"], () => unlock(db, nodeId, name).then(() => true, laterIfAway));
    signals.send("unlocked");
  }

  return (name, job) =>
    here.run(async () => {
      let nodeId = "";
      try {
        await signals.until(["unlocked", "gap"], async () => {
          nodeId = membership.id;
          return (await tryLock(db, name, nodeId)) || undefined;
        });
        return await job();
      } finally {
        await release(name, nodeId);
      }
    }, name);
}
