import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import deferred from "p-defer";
import { messageOf } from "../../base/errors.ts";
import { Drafts, type Import, type ImportPreview, ImportRequest, type ImportSummary } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { parse } from "../../chat/problem.ts";
import { Label } from "../../chat/project.ts";
import { isLocked } from "../../store/cluster/locks.ts";
import { saveDrafts } from "../../store/history/drafts.ts";
import {
  importsLock,
  insertImport,
  interruptAbandonedImports,
  isImportRunning,
  listImports,
  lockOfImport,
  readImport,
  updateImport,
} from "../../store/history/imports.ts";
import type { Page, PageRequest } from "../../store/page.ts";
import { now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { problemOfStore } from "../../store/trouble.ts";
import type { HistoryDeps } from "../deps.ts";
import { FollowingSwitch } from "../following/following.ts";
import type { Indexer } from "../search/indexer.ts";
import type { WorkThrottle } from "../work-throttle.ts";
import { pathsToImport } from "./find-files.ts";
import { newJob, withImportLock } from "./job.ts";
import { previewOf } from "./preview.ts";
import { runImport, sweepUnfinished } from "./run.ts";
import { ImportScan } from "./scan.ts";
import { undoImport } from "./undo.ts";

/** Brings in transcripts and exports. It only ever reads them. */
export class Imports {
  readonly following: FollowingSwitch;
  private readonly open = new Map<string, { cancel: AbortController; ended: Promise<void> }>();
  private readonly undos = new Set<Promise<void>>();

  constructor(
    private readonly deps: HistoryDeps,
    private readonly throttle: WorkThrottle,
    private readonly indexer: Indexer,
  ) {
    this.following = new FollowingSwitch(deps, throttle, indexer);
    deps.coordinator.listen(["cancel_import"], (id) => this.open.get(id)?.cancel.abort());
    deps.coordinator.listen(["gap"], () => throttle.isClosed || this.recover());
  }

  /** Tells what an import would take, from the start of each file. It stores nothing. */
  async preview(request: ImportRequest = {}, signal?: AbortSignal): Promise<ImportPreview> {
    const paths = this.pathsOf(request);
    const scan = await ImportScan.of(paths, this.deps.dataFolder, this.throttle.until(signal));
    return previewOf(this.deps.store.db, paths, scan);
  }

  /** Gives the import at once, while it runs. */
  async start(request: ImportRequest = {}): Promise<Import> {
    const paths = this.pathsOf(request);
    const id = randomUUID();
    const cancel = new AbortController();
    this.deps.control.requireOpen();
    const stored = deferred<void>();
    const held = this.deps.coordinator.withLock(lockOfImport(id), async () => {
      await this.deps.store.write(({ db }) => insertImport(db, id, paths), { area: "imports" });
      stored.resolve();
      await this.run(id, paths, cancel.signal).catch((err) =>
        this.deps.log.error({ err, importId: id }, "could not record the end of an import"),
      );
    });
    this.open.set(id, { cancel, ended: held.catch(() => {}).finally(() => this.open.delete(id)) });
    await Promise.race([stored.promise, held]);
    return this.get(id);
  }

  /** Waits up to `waitSeconds` for the import to end. */
  async get(id: string, waitSeconds = 0, signal?: AbortSignal): Promise<Import> {
    const end = performance.now() + Math.min(waitSeconds, limits.longPollSeconds) * 1000;
    while (performance.now() < end && !signal?.aborted && (await this.goesOn(id))) await this.aWhileOrEndOf(id);
    return readImport(this.deps.store.db, id);
  }

  list(page: PageRequest): Promise<Page<ImportSummary>> {
    return listImports(this.deps.store.db, page);
  }

  /** The chats that are whole by now stay. */
  async cancel(id: string): Promise<Import> {
    if (await isImportRunning(this.deps.store.db, id, "following")) await this.following.set({ enabled: false });
    while (await this.goesOn(id)) {
      this.open.get(id)?.cancel.abort();
      this.deps.coordinator.signal("cancel_import", id);
      await this.aWhileOrEndOf(id);
    }
    return this.get(id);
  }

  /** Erases the chats and projects that the import made, but for those that were used or changed since. */
  async undo(id: string): Promise<Import> {
    await this.cancel(id);
    const undoing = withImportLock(this.deps, () => undoImport(this.deps, id), this.throttle.closed);
    this.undos.add(undoing);
    await undoing.finally(() => this.undos.delete(undoing));
    return this.get(id);
  }

  /** Notes every chat in which a client holds an unsent message, so that an undo keeps them. */
  async noteDrafts(clientId: string, chatIds: string[]): Promise<void> {
    const [client, drafts] = [parse(Label, clientId), parse(Drafts, { chatIds })];
    await this.deps.store.write(({ db }) => saveDrafts(db, client, drafts.chatIds), { area: "imports" });
  }

  /** Clears up after an import that its server's death cut short. */
  recover(): Promise<void> {
    return this.deps.store.write(
      async (transaction) => {
        const running = await interruptAbandonedImports(transaction.db, [...this.open.keys()]);
        // A server that follows its terminals may be writing a chat too.
        if (running === 0 && !(await isLocked(transaction.db, importsLock))) await sweepUnfinished(transaction);
      },
      { installation: true },
    );
  }

  async idle(): Promise<void> {
    await Promise.allSettled([
      this.following.close(),
      ...this.undos,
      ...[...this.open.values()].map(({ ended }) => ended),
    ]);
  }

  private pathsOf(request: ImportRequest): string[] {
    return pathsToImport(parse(ImportRequest, request).path, this.deps.home, this.deps.env);
  }

  private async goesOn(id: string): Promise<boolean> {
    if (this.open.has(id)) return true;
    return this.deps.coordinator.isShared && !this.throttle.isClosed && isImportRunning(this.deps.store.db, id);
  }

  private async aWhileOrEndOf(id: string): Promise<void> {
    const over = new AbortController();
    const aWhile = delay(limits.progressPollMs, null, { signal: over.signal }).catch(() => {});
    await Promise.race([aWhile, this.open.get(id)?.ended ?? aWhile]);
    over.abort();
  }

  private async run(importId: string, paths: string[], cancelled: AbortSignal): Promise<void> {
    const { deps, indexer } = this;
    const giveWay = this.throttle.until(cancelled);
    let flushing: Promise<void> | undefined;
    const throttle = (): Promise<void> => {
      // SQLite flushes on the main thread once its log is long, and all chats wait for what is not on the disk by then.
      flushing ??= deps.store
        .flush()
        .catch((err) => deps.log.error({ err, importId }, "could not flush an import"))
        .finally(() => {
          flushing = undefined;
        });
      return giveWay();
    };
    const job = newJob({ deps, importId, dataFolder: deps.dataFolder, throttle });
    const work = async (): Promise<void> => {
      await this.recover();
      await runImport(job, paths, () => throttle().then(() => indexer.catchUpIfFar(throttle)));
      await indexer.catchUp(throttle);
    };
    let ending: Parameters<typeof updateImport>[2] = { status: "done" };
    try {
      await withImportLock(deps, work, AbortSignal.any([cancelled, this.throttle.closed]));
    } catch (error) {
      if (cancelled.aborted) ending = { status: "cancelled" };
      else if (this.throttle.isClosed) ending = { status: "interrupted" };
      else ending = { status: "failed", error: JSON.stringify(messageOf(problemOfStore(error) ?? error)) };
    }
    await flushing;
    const end = async ({ db }: Transaction): Promise<void> => {
      if (await isImportRunning(db, importId)) await updateImport(db, importId, { ...ending, endedAt: now() });
    };
    await deps.store.write(end, { area: "imports", retryTransient: true });
  }
}
