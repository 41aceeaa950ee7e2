import { randomUUID } from "node:crypto";
import { importsLock, isImportRunning } from "../../store/history/imports.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { HistoryDeps } from "../deps.ts";

/** What each step of one import works with. */
export interface Job {
  deps: HistoryDeps;
  importId: string;
  dataFolder: string;
  /** It follows files that other programs are still writing. */
  isFollowing?: boolean;
  /** This is awaited between pieces of work. It throws once the import is cancelled. */
  throttle(): Promise<void>;
  /**
   * A write is refused once the import was given up, as it is when its server freezes: its pieces may be gone by now.
   */
  write(work: (transaction: Transaction) => Promise<void>): Promise<void>;
  /** Makes an id for an entry or a turn. */
  newId(): string;
}

export function newJob(given: Omit<Job, "write" | "newId">): Job {
  // Ids that rise from a common start stand together in an index, so a write touches few of its pages.
  const idStart = randomUUID().slice(0, 24);
  let ids = 0;
  return {
    ...given,
    newId: () => idStart + (ids++).toString(16).padStart(12, "0"),
    write: (work) =>
      given.deps.store.write(
        async (transaction) => {
          const status = given.isFollowing ? "following" : "running";
          if (!(await isImportRunning(transaction.db, given.importId, status)))
            throw new Error("The import was given up.");
          await work(transaction);
        },
        { installation: true },
      ),
  };
}

/** Imports, undos and following run one at a time, or two could each make the same chat. The signal ends the wait for that. */
export function withImportLock(deps: HistoryDeps, job: () => Promise<void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const giveUp = (): void => reject(signal.reason);
    signal.addEventListener("abort", giveUp);
    const unlessGivenUp = async (): Promise<void> => {
      signal.removeEventListener("abort", giveUp);
      if (!signal.aborted) await job();
    };
    deps.coordinator.withLock(importsLock, unlessGivenUp).then(resolve, reject);
  });
}
