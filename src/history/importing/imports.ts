import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../../chat/config.ts";
import { deferred } from "../../chat/deferred.ts";
import { type Import, type ImportPreview, ImportRequest, type ImportSummary } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { OneAtATime } from "../../chat/one-at-a-time.ts";
import { messageOf, parse } from "../../chat/problem.ts";
import type { Core } from "../../engine/core.ts";
import {
  insertImport,
  interruptImports,
  listImports,
  readImport,
  readImportSummary,
  readRunningImports,
  updateImport,
} from "../../store/imports.ts";
import { isLocked } from "../../store/locks.ts";
import type { Page, PageRequest } from "../../store/page.ts";
import { now } from "../../store/schema.ts";
import type { Pace } from "../pace.ts";
import type { Indexer } from "../search/indexer.ts";
import { pathsToImport } from "./find-files.ts";
import { risingIds } from "./job.ts";
import { previewOf } from "./preview.ts";
import { runImport, sweepUnfinished } from "./run.ts";
import { Survey } from "./survey.ts";
import { undoImport } from "./undo.ts";

export interface Surroundings {
  dataFolder: string;
  env: Environment;
}

/** Brings in transcripts and exports. It only ever reads them. */
export class Imports {
  private readonly open = new Map<string, { cancel: AbortController; ended: Promise<void> }>();
  private readonly jobs = new OneAtATime();

  constructor(
    private readonly core: Core,
    private readonly surroundings: Surroundings,
    private readonly pace: Pace,
    private readonly indexer: Indexer,
  ) {
    core.cluster?.listen(["cancel_import"], (id) => this.open.get(id)?.cancel.abort());
    core.cluster?.listen(["gap"], () => this.recover());
  }

  /** Tells what an import would take, from the start of each file. It stores nothing. */
  async preview(request: ImportRequest = {}, signal?: AbortSignal): Promise<ImportPreview> {
    const paths = this.pathsOf(request);
    const survey = await Survey.of(paths, this.surroundings.dataFolder, this.pace.until(signal));
    return previewOf(this.core.store.db, paths, survey);
  }

  /** Gives the import at once, while it runs. */
  async start(request: ImportRequest = {}): Promise<Import> {
    const paths = this.pathsOf(request);
    const id = randomUUID();
    const cancel = new AbortController();
    this.core.workers.requireOpen();
    const stored = deferred();
    // The lock tells other servers that the import has not lost its own.
    const life = this.core.exclusively(lockOf(id), async () => {
      await this.core.store.write(({ db }) => insertImport(db, id, paths));
      stored.resolve();
      await this.alone(() => this.run(id, paths, cancel.signal));
    });
    await Promise.race([stored.promise, life]);
    const ended = life
      .catch((err) => this.core.log.error({ err, importId: id }, "could not record the end of an import"))
      .finally(() => this.open.delete(id));
    this.open.set(id, { cancel, ended });
    return this.get(id);
  }

  /** Waits up to `waitSeconds` for the import to end. */
  async get(id: string, waitSeconds = 0, signal?: AbortSignal): Promise<Import> {
    if (waitSeconds > 0) {
      const over = new AbortController();
      const until = { signal: signal ? AbortSignal.any([signal, over.signal]) : over.signal };
      await Promise.race([
        this.open.get(id)?.ended ?? this.endsElsewhere(id, until.signal),
        delay(Math.min(waitSeconds, limits.longPollSeconds) * 1000, null, until).catch(() => {}),
      ]).finally(() => over.abort());
    }
    return readImport(this.core.store.db, id);
  }

  list(page: PageRequest): Promise<Page<ImportSummary>> {
    return listImports(this.core.store.db, page);
  }

  /** The chats that are whole by now stay. */
  async cancel(id: string): Promise<Import> {
    await this.end(id);
    return this.get(id);
  }

  /** Erases the chats that the import made, but for those that were continued since, and the projects that it left empty. */
  async undo(id: string): Promise<Import> {
    await readImportSummary(this.core.store.db, id);
    await this.end(id);
    await this.alone(() => undoImport(this.core, id));
    return this.get(id);
  }

  /** Clears up after the imports that their server's death cut short. */
  async recover(): Promise<void> {
    const { store, cluster } = this.core;
    const orphans: string[] = [];
    for (const id of await readRunningImports(store.db)) if (!(await isLocked(store.db, lockOf(id)))) orphans.push(id);
    if (orphans.length > 0) await store.write(({ db }) => interruptImports(db, orphans));
    if (!cluster) return sweepUnfinished(store);
    // Not awaited, as it waits for the imports that other servers run.
    if (orphans.length > 0)
      this.alone(() => sweepUnfinished(store)).catch((err) =>
        this.core.log.error({ err }, "could not clear up an import"),
      );
  }

  async idle(): Promise<void> {
    await Promise.all([...this.open.values()].map(({ ended }) => ended));
    await this.jobs.run(async () => {});
  }

  /** Imports and undos run one at a time, or two could each make the same chat. */
  private alone(job: () => Promise<void>): Promise<void> {
    return this.jobs.run(() => this.core.exclusively("imports", job));
  }

  private async end(id: string): Promise<void> {
    const open = this.open.get(id);
    open?.cancel.abort();
    const patience = AbortSignal.timeout(limits.longPollSeconds * 1000);
    await (open?.ended ?? this.endsElsewhere(id, patience, () => this.core.cluster?.signal("cancel_import", id)));
  }

  private async endsElsewhere(id: string, signal: AbortSignal, meanwhile?: () => void): Promise<void> {
    const { store, cluster } = this.core;
    while (cluster && !signal.aborted && (await readImportSummary(store.db, id)).status === "running") {
      meanwhile?.();
      await delay(limits.lockRetryMs);
    }
  }

  private pathsOf(request: ImportRequest): string[] {
    return pathsToImport(parse(ImportRequest, request).path, this.core.home, this.surroundings.env);
  }

  private async run(importId: string, paths: string[], cancelled: AbortSignal): Promise<void> {
    const { core, surroundings, indexer } = this;
    const pace = this.pace.until(cancelled);
    let ending: Parameters<typeof updateImport>[2] = { status: "done" };
    try {
      const job = { core, importId, dataFolder: surroundings.dataFolder, pace, newId: risingIds() };
      await runImport(job, paths, () => indexer.catchUpIfFar(pace));
      await indexer.catchUp(pace);
    } catch (error) {
      if (cancelled.aborted) ending = { status: "cancelled" };
      else if (this.pace.isClosed) ending = { status: "interrupted" };
      else ending = { status: "failed", error: JSON.stringify(messageOf(error)) };
    }
    await core.store.write(({ db }) => updateImport(db, importId, { ...ending, endedAt: now() }));
  }
}

function lockOf(importId: string): string {
  return `import ${importId}`;
}
