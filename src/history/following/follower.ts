import { statSync } from "node:fs";
import { stat } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { codeOf, messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import {
  type FollowedFile,
  findFollowedFile,
  readFollowedFiles,
  readStamps,
  saveFollowedFile,
} from "../../store/history/followed.ts";
import { problemOfStore } from "../../store/trouble.ts";
import type { HistoryDeps } from "../deps.ts";
import { fileOf, findFiles, isOwnFolder, usualPaths } from "../importing/find-files.ts";
import { type Job, newJob, withImportLock } from "../importing/job.ts";
import { sweepUnfinished } from "../importing/run.ts";
import { codex } from "../reading/codex.ts";
import { LineFile } from "../reading/json-lines.ts";
import type { Indexer } from "../search/indexer.ts";
import type { WorkThrottle } from "../work-throttle.ts";
import { FollowedFiles, followedStamp } from "./followed-files.ts";
import { RunningMarks } from "./running-marks.ts";
import { type PathListener, PathWatcher } from "./watch-paths.ts";

/** Decides which of this server's files is read when, for as long as following is on. */
export class Follower {
  readonly marks: RunningMarks;
  /** Why a path cannot be watched or opened. */
  readonly faults = new Map<string, string>();
  private readonly stopping = new AbortController();
  private readonly job: Job;
  private readonly files: FollowedFiles;
  private readonly watcher: Pick<PathWatcher, "add" | "close">;
  /** Codex keeps the names of its threads in this file. */
  private readonly threadNames: string;
  /** What the watcher has reported. It goes ahead of the backlog. */
  private readonly changed = new Set<string>();
  /** The backlog of whole folders, newest last. Subagents are noted first, so that each chat is made with its own. */
  private readonly unlisted: string[] = [];
  private readonly unread: string[] = [];
  private readonly quiet = new Set<string>();
  private working: Promise<void> | undefined;
  private rewatching: NodeJS.Timeout | undefined;

  constructor(
    private readonly deps: HistoryDeps,
    throttle: WorkThrottle,
    private readonly indexer: Indexer,
    readonly importId: string,
  ) {
    const until = throttle.until(this.stopping.signal);
    this.job = newJob({ deps, importId, dataFolder: deps.dataFolder, throttle: until, isFollowing: true });
    this.marks = new RunningMarks(deps, (chatId) => this.quiet.add(chatId) && this.wake());
    this.files = new FollowedFiles(this.job, this.marks);
    this.threadNames = join(dirname(codex.usualPaths(deps.home, deps.env)[0] ?? ""), "session_index.jsonl");
    const listener: PathListener = {
      changed: (path) => this.note(path),
      failed: (path, err) => {
        deps.log.error({ err, path }, "could not watch a folder");
        this.watchLater(path, describeWatchFault(err));
        this.note(path);
      },
    };
    this.watcher = deps.newWatcher?.(listener) ?? new PathWatcher(listener);
  }

  get waiting(): number {
    return this.changed.size + this.unlisted.length + this.unread.length || Number(this.working !== undefined);
  }

  async watch(): Promise<void> {
    const { home, env } = this.deps;
    await Promise.all([...usualPaths(home, env), this.threadNames].map((path) => this.watcher.add(path)));
    await this.marks.clear();
  }

  /** Reads what the chat's files have gained, and then sends. A long import holds that up only for a while. */
  async sendAfterReading<Sent>(chatId: string, send: () => Promise<Sent>): Promise<Sent> {
    const { store, serverId } = this.deps;
    const rows = await readFollowedFiles(store.db, serverId, "chatId", chatId);
    if (rows.length === 0) return send();
    const { sending } = this.files;
    const read = async (): Promise<void> => {
      sending.delete(chatId);
      await this.update(rows.map(({ path }) => path)).finally(() => sending.add(chatId));
    };
    sending.add(chatId);
    try {
      if ((await Promise.all(rows.map(mayHaveGrown))).includes(true)) {
        const signal = AbortSignal.any([this.stopping.signal, AbortSignal.timeout(limits.followedSendWaitMs)]);
        await withImportLock(this.deps, read, signal).catch(() => {});
      }
      return await send();
    } finally {
      sending.delete(chatId);
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    this.marks.close();
    clearTimeout(this.rewatching);
    await Promise.all([this.watcher.close(), this.working]);
    this.files.close();
  }

  private note(path: string): void {
    if (path.split(sep).some(isOwnFolder) || path.startsWith(this.deps.dataFolder + sep)) return;
    this.changed.add(path);
    this.wake();
  }

  private noteLater(path: string): void {
    setTimeout(() => this.note(path), limits.followedRetryMs).unref();
  }

  /** Each try lists the path too, so that its sessions still arrive, though late. */
  private watchLater(path: string, fault: string): void {
    this.faults.set(path, fault);
    this.rewatching ??= setTimeout(() => {
      this.rewatching = undefined;
      for (const each of this.faults.keys()) void this.watcher.add(each);
      this.faults.clear();
    }, limits.followedRewatchMs).unref();
  }

  private wake(): void {
    if (!this.stopping.signal.aborted) this.working ??= this.work();
  }

  private async work(): Promise<void> {
    const { signal } = this.stopping;
    // A program writes several records at once, and they are stored together.
    await delay(limits.followedPauseMs, null, { signal }).catch(() => {});
    while (!signal.aborted && this.changed.size + this.quiet.size + this.unlisted.length + this.unread.length > 0) {
      try {
        await withImportLock(this.deps, () => this.step(), signal);
        await this.indexer.catchUpIfFar(this.job.throttle);
        if (this.changed.size > 0 && this.unlisted.length + this.unread.length === 0)
          await delay(limits.followedPauseMs, null, { signal });
      } catch (err) {
        if (!signal.aborted) this.deps.log.error({ err }, "could not follow the terminal");
        await delay(limits.followedRetryMs, null, { signal }).catch(() => {});
      }
    }
    this.working = undefined;
  }

  /** A step is short, since an import or a prompt may be waiting for the lock. */
  private async step(): Promise<void> {
    for (const chatId of this.quiet) this.files.close(chatId);
    this.quiet.clear();
    const reported = [...this.changed];
    this.changed.clear();
    const files: string[] = [];
    for (const path of reported) await this.attempt(path, async () => void files.push(...(await this.filesIn(path))));
    if (files.length <= limits.followedTogether) await this.update(files);
    else for (const file of files) this.unlisted.push(file);

    const end = performance.now() + limits.followedPauseMs;
    while (performance.now() < end) {
      const path = this.unlisted.pop();
      if (path) this.unread.unshift(path, ...(await this.noteSubagents(path)));
      else if (this.unread.length > 0) await this.readChats(this.unread.splice(-1));
      else break;
    }
  }

  /** Lists the files that may have changed, oldest first. An unchanged one is not opened. */
  private async filesIn(path: string): Promise<string[]> {
    if (path === this.threadNames) return this.renamedFiles();
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
    const { store, serverId, dataFolder } = this.deps;
    const stamps = await readStamps(store.db, serverId);
    const files = await findFiles([path], dataFolder, this.job.throttle);
    for (const { file, fault, code } of files) if (fault && code && code !== "ENOENT") this.watchLater(file, fault);
    return files
      .filter((found) => !found.fault && stamps.get(found.file) !== followedStamp(found))
      .sort((a, b) => (a.changedMs ?? 0) - (b.changedMs ?? 0))
      .map(({ file }) => file);
  }

  /** Returns the files of the threads that Codex has named since the last look. */
  private async renamedFiles(): Promise<string[]> {
    const { store, serverId } = this.deps;
    const path = this.threadNames;
    const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    const bytes = Number((await findFollowedFile(store.db, serverId, path))?.stamp ?? 0);
    if (size === bytes || size === 0) return [];
    const index = new LineFile(path, [], { bytes: size > bytes ? bytes : 0, line: 1 });
    const files: string[] = [];
    for await (const records of index.read({ isGrowing: true }))
      for (const { fields } of records) files.push(...(await this.files.invalidate(String(fields.id))));
    const row = { serverId, file: path, path, stamp: String(index.position?.bytes ?? 0) };
    await store.write(({ db }) => saveFollowedFile(db, row), { area: "imports" });
    return files;
  }

  private async update(paths: readonly string[]): Promise<void> {
    const all = new Set(paths);
    for (const path of paths) for (const root of await this.noteSubagents(path)) all.add(root);
    await this.readChats(all);
  }

  private async noteSubagents(path: string): Promise<string[]> {
    return (await this.attempt(path, () => this.files.noteSubagents(path))) ?? [];
  }

  private async readChats(paths: Iterable<string>): Promise<void> {
    for (const path of paths) await this.attempt(path, () => this.files.readChats(path));
  }

  /** Whatever goes wrong with one file costs that file alone. */
  private async attempt<Result>(path: string, work: () => Promise<Result>): Promise<Result | undefined> {
    try {
      await this.job.throttle();
      return await work();
    } catch (err) {
      if (this.stopping.signal.aborted || codeOf(err) === "ENOENT") return undefined;
      if (problemOfStore(err) || (err instanceof Problem && err.kind === "conflict")) this.noteLater(path);
      else {
        if (!(err instanceof Problem) && !codeOf(err)) this.deps.log.error({ err, path }, "could not follow a file");
        await this.job.write(sweepUnfinished).then(
          () => this.files.noteFault(path, messageOf(err)),
          () => this.noteLater(path),
        );
      }
      return undefined;
    }
  }
}

/** Linux reports that its watches have run out as it reports a full disk. */
function describeWatchFault(err: unknown): string {
  return /ENOSPC|No space left/.test(messageOf(err))
    ? "It cannot be watched, since the system's watches have run out. Raise fs.inotify.max_user_watches."
    : `It cannot be watched: ${messageOf(err)}`;
}

/** A session in a database has a stamp of its own, so it always may have. */
function mayHaveGrown({ path, stamp }: FollowedFile): Promise<boolean> {
  return stat(path).then(
    (stats) => followedStamp(fileOf(path, stats)) !== stamp,
    () => false,
  );
}
