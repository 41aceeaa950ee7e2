import { SerialQueue } from "../base/serial-queue.ts";
import { tryLock, unlock } from "../store/cluster/locks.ts";
import type { Store } from "../store/store.ts";
import { isTransient } from "../store/trouble.ts";
import type { Coordinator } from "./coordinator.ts";
import type { Membership } from "./membership.ts";
import type { Signals } from "./signals.ts";

/** A lock lasts as long as its holder's leases do. */
export function locking({ db }: Store, membership: Membership, signals: Signals): Coordinator["withLock"] {
  const here = new SerialQueue();

  /** The release is queued with the jobs, so that a late try never frees the lock under one of them. */
  function release(name: string, nodeId: string): void {
    const tryOnce = (): Promise<true | undefined> =>
      here
        .run(() => unlock(db, nodeId, name), name)
        .then(
          () => true,
          (error) => (isTransient(error) ? undefined : Promise.reject(error)),
        );
    // It keeps trying, since a lock that a living server has forgotten would be held for ever.
    signals.unawaited(() => signals.until(["gap"], tryOnce).then(() => signals.send("unlocked")));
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
        release(name, nodeId);
      }
    }, name);
}
