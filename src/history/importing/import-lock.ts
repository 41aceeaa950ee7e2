import type { HistoryDeps } from "../deps.ts";

/** Imports and undos run one at a time, or two could each make the same chat. The signal ends the wait for that. */
export function withImportLock(deps: HistoryDeps, job: () => Promise<void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const giveUp = (): void => reject(signal.reason);
    signal.addEventListener("abort", giveUp);
    const unlessGivenUp = async (): Promise<void> => {
      signal.removeEventListener("abort", giveUp);
      if (!signal.aborted) await job();
    };
    deps.coordinator.withLock("imports", unlessGivenUp).then(resolve, reject);
  });
}
