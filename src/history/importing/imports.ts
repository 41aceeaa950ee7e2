import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../../chat/config.ts";
import { type Import, type ImportPreview, ImportRequest, type ImportSummary } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { OneAtATime } from "../../chat/one-at-a-time.ts";
import { messageOf, parse } from "../../chat/problem.ts";
import type { Core } from "../../engine/core.ts";
import {
  insertImport,
  interruptRunningImports,
  listImports,
  readImport,
  readImportSummary,
  updateImport,
} from "../../store/imports.ts";
import type { Page, PageRequest } from "../../store/page.ts";
import { now } from "../../store/schema.ts";
import type { Pace } from "../pace.ts";
import type { Indexer } from "../search/indexer.ts";
import { pathsToImport } from "./find-files.ts";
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
  /** Imports and undos run one at a time, or two could each make the same chat. */
  private readonly jobs = new OneAtATime();

  constructor(
    private readonly core: Core,
    private readonly surroundings: Surroundings,
    private readonly pace: Pace,
    private readonly indexer: Indexer,
  ) {}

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
    await this.core.store.write(({ db }) => insertImport(db, id, paths));
    const ended = this.jobs
      .run(() => this.run(id, paths, cancel.signal))
      .catch((err) => this.core.log.error({ err, importId: id }, "could not record the end of an import"))
      .finally(() => this.open.delete(id));
    this.open.set(id, { cancel, ended });
    return this.get(id);
  }

  /** Waits up to `waitSeconds` for the import to end. */
  async get(id: string, waitSeconds = 0, signal?: AbortSignal): Promise<Import> {
    const ended = this.open.get(id)?.ended;
    if (ended && waitSeconds > 0) {
      const over = new AbortController();
      const until = { signal: signal ? AbortSignal.any([signal, over.signal]) : over.signal };
      await Promise.race([
        ended,
        delay(Math.min(waitSeconds, limits.longPollSeconds) * 1000, null, until).catch(() => {}),
      ]);
      over.abort();
    }
    return readImport(this.core.store.db, id);
  }

  list(page: PageRequest): Promise<Page<ImportSummary>> {
    return listImports(this.core.store.db, page);
  }

  /** The chats that are whole by now stay. */
  async cancel(id: string): Promise<Import> {
    const open = this.open.get(id);
    open?.cancel.abort();
    await open?.ended;
    return this.get(id);
  }

  /** Erases the chats that the import made, but for those that were continued since, and the projects that it left empty. */
  async undo(id: string): Promise<Import> {
    await readImportSummary(this.core.store.db, id);
    this.open.get(id)?.cancel.abort();
    await this.jobs.run(() => undoImport(this.core, id));
    return this.get(id);
  }

  /** Clears up after an import that the server's death cut short. */
  async recover(): Promise<void> {
    await this.core.store.write(({ db }) => interruptRunningImports(db));
    await sweepUnfinished(this.core.store);
  }

  async idle(): Promise<void> {
    await this.jobs.run(async () => {});
  }

  private pathsOf(request: ImportRequest): string[] {
    return pathsToImport(parse(ImportRequest, request).path, this.core.home, this.surroundings.env);
  }

  private async run(importId: string, paths: string[], cancelled: AbortSignal): Promise<void> {
    const { core, surroundings, indexer } = this;
    const pace = this.pace.until(cancelled);
    let ending: Parameters<typeof updateImport>[2] = { status: "done" };
    try {
      await runImport({ core, importId, dataFolder: surroundings.dataFolder, pace }, paths, () =>
        indexer.catchUpIfFar(pace),
      );
      await indexer.catchUp(pace);
    } catch (error) {
      if (cancelled.aborted) ending = { status: "cancelled" };
      else if (this.pace.isClosed) ending = { status: "interrupted" };
      else ending = { status: "failed", error: JSON.stringify(messageOf(error)) };
    }
    await core.store.write(({ db }) => updateImport(db, importId, { ...ending, endedAt: now() }));
  }
}
