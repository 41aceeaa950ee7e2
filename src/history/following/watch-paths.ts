import { existsSync, type FSWatcher, realpathSync, statSync, watch } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import type { AsyncSubscription, Event } from "@parcel/watcher";
import { codeOf } from "../../base/errors.ts";

export interface PathListener {
  /** A file or a whole folder may have changed. */
  changed(path: string): void;
  failed(path: string, error: unknown): void;
}

/** Watches files and folders, also those that do not exist yet. It costs nothing while they do not change. */
export class PathWatcher {
  private readonly parents = new Map<string, FSWatcher>();
  private readonly trees = new Map<string, AsyncSubscription>();
  private changes: Promise<void> = Promise.resolve();
  private isClosed = false;

  constructor(private readonly listener: PathListener) {}

  /** The path is reported as changed once it is watched, so nothing falls in between. */
  add(path: string): Promise<void> {
    return this.inTurn(path, async () => {
      this.watchParent(path);
      await this.watchTree(path);
      this.listener.changed(path);
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.changes;
    for (const parent of this.parents.values()) parent.close();
    await Promise.allSettled([...this.trees.values()].map((tree) => tree.unsubscribe()));
  }

  private inTurn(path: string, change: () => Promise<void>): Promise<void> {
    this.changes = this.changes
      .then(() => (this.isClosed ? undefined : change()))
      .catch((error) => void (codeOf(error) === "ENOENT" || this.listener.failed(path, error)));
    return this.changes;
  }

  /** The nearest folder above may be the home folder, so only its own entries are watched. */
  private watchParent(path: string): void {
    let parent = dirname(path);
    while (!existsSync(parent)) parent = dirname(parent);
    const [next = ""] = relative(parent, path).split(sep);
    this.parents.get(path)?.close();
    const watcher = watch(parent, (type, name) => {
      if (type === "rename" && (name === next || !existsSync(parent))) void this.add(path);
      // SQLite writes to a log beside its file.
      else if (name === next || name === `${next}-wal`) this.listener.changed(path);
    });
    this.parents.set(
      path,
      watcher.on("error", (error) => this.listener.failed(path, error)),
    );
    if (parent !== dirname(path) && existsSync(join(parent, next))) this.watchParent(path);
  }

  private async watchTree(folder: string): Promise<void> {
    for (const [path, tree] of this.trees) {
      if (path !== folder && !path.startsWith(folder + sep)) continue;
      this.trees.delete(path);
      // The system has already dropped its watch on a folder that is gone.
      await tree.unsubscribe().catch(() => {});
    }
    if (!isFolder(folder)) return;
    const { subscribe } = (await import("@parcel/watcher")).default;
    const real = realpathSync.native(folder);
    const report = (error: Error | null, events: Event[]): void => {
      // Events were dropped, so anything may have changed.
      if (error) this.listener.changed(folder);
      for (const { path, type } of events) this.onEvent(join(folder, relative(real, path)), type);
    };
    // On Linux the default would first try to start Watchman.
    this.trees.set(folder, await subscribe(real, report, process.platform === "linux" ? { backend: "inotify" } : {}));
  }

  /** Folders that are made inside a new one before it is watched would be missed, so it gets a watch of its own. */
  private onEvent(path: string, type: Event["type"]): void {
    const isTree = type === "create" ? isFolder(path) : type === "delete" && this.trees.has(path);
    if (isTree) void this.inTurn(path, () => this.watchTree(path).finally(() => this.listener.changed(path)));
    else this.listener.changed(path);
  }
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
