import type { Logger } from "../base/logger.ts";
import type { Backup, NewBackup, Verification } from "../chat/backup.ts";
import type { NewPruning, Pruning } from "../chat/pruning.ts";
import { hasEnded } from "../chat/turn.ts";
import type { EngineLifecycle } from "../engine/index.ts";
import { backUp, type DataLocation, listBackups, verify } from "./backups.ts";
import type { createMetrics } from "./metrics.ts";
import type { PruneDeps } from "./prune.ts";
import { pruneTranscripts } from "./prune.ts";

/** The operations that maintain an installation. */
export interface Operations {
  backups: { create(options?: NewBackup): Promise<Backup>; list(): Promise<Backup[]> };
  /** Checks the database, the log's tree, the search index and the attachments. */
  verify(): Promise<Verification>;
  /** Removes the runtimes' cached transcripts. Each is written again from the log when its chat goes on. */
  prune(options?: NewPruning): Promise<Pruning>;
  /** Returns the metrics in Prometheus's text format. */
  metrics(): Promise<string>;
  /** Starts no further turn, and waits for the running ones until the signal aborts. `close` should follow. */
  drain(signal: AbortSignal): Promise<void>;
}

interface OperationsDeps extends PruneDeps {
  log: Logger;
  lifecycle: EngineLifecycle;
}

export function openOperations(deps: OperationsDeps, location: DataLocation & { keys: readonly string[] }): Operations {
  let loading: Promise<ReturnType<typeof createMetrics>> | undefined;
  // The module loads on first use, to keep the start short.
  const metrics = (): NonNullable<typeof loading> => {
    loading ??= import("./metrics.ts").then(({ createMetrics }) => createMetrics(deps.store, deps.lifecycle.seats));
    return loading;
  };
  deps.store.subscribe(null, (event) => {
    if (event.type !== "turn" || !hasEnded(event.turn)) return;
    metrics()
      .then(({ observe }) => observe(event.turn))
      .catch((err) => deps.log.error({ err }, "could not count a turn"));
  });
  return {
    backups: { create: (options) => backUp(location, options), list: () => listBackups(location.dataFolder) },
    verify: () => verify(location),
    prune: (options) => pruneTranscripts(deps, options),
    metrics: async () => (await metrics()).read(),
    drain: (signal) => deps.lifecycle.drain(signal),
  };
}
